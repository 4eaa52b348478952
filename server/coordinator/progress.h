// Making, stepping and saving a run's pure state.
#pragma once

#include "coordinator/run.h"

// The memory that it takes with the delay bounds known so far.
double progress_bytes(const Scenario *scenario, const Equilibria *equilibria);

// Refuses a run for which that is too much.
bool progress_check_size(const Scenario *scenario, const Equilibria *equilibria, Failure *failure);

// The state before step 0.
Progress *progress_open(Arena *arena, const Scenario *scenario, Equilibria equilibria);

// The state that a checkpoint holds, and how much telemetry goes with it. NULL if it does not fit.
Progress *progress_restore(Arena *arena, const Scenario *scenario, Equilibria equilibria,
                           Checkpoint *checkpoint, uint64_t *telemetry_bytes, Failure *failure);

typedef struct {
    Pick picks[MAX_EVALUATORS];
    Punctuality punctuality;
} Step;

// Makes step n, which is ready, at `now`.
Step progress_step(Progress *progress, const Scenario *scenario, Nanoseconds now);

// Of the present theta, or for a program what it last reported.
Score progress_score(const Progress *progress);

bool progress_has_diverged(const Progress *progress);
bool progress_is_complete(const Progress *progress);

void progress_archive(Progress *progress, const Scenario *scenario, Archive *archive);
