// Scores a run's theta on a thread of its own, so that the loop never waits for it.
#pragma once

#include "results/scores_json.h"
#include "results/telemetry.h"

typedef struct RunScoring RunScoring;

typedef struct {
    const Scenario *scenario;
    const MeanField *mean_field;
    const char *command; // or NULL
    Telemetry *telemetry;
    void (*notice)(void *context, const char *text); // optional
    void *context;
} ScoringPlan;

// NULL if there is nothing to score. The arena ends the thread and the command. An interruption
// ends the evaluation in hand.
RunScoring *run_scoring_open(Arena *arena, ScoringPlan plan);

// Takes theta[n], made at `time`, if it is due, and logs what has been scored since the last call.
void run_scoring_step(RunScoring *scoring, int64_t n, Nanoseconds time, const double *theta);

// Scores the last theta, which is NULL if the run diverged, and waits for all that is left.
// `scoring` may be NULL.
HeldOut run_scoring_finish(RunScoring *scoring, int64_t n, Nanoseconds time, const double *theta);
