// Making, stepping and saving a run's pure state.
#pragma once

#include "coordinator/witness.h"
#include "loop/draws.h"
#include "loop/injector.h"
#include "loop/iterate.h"
#include "loop/losses.h"
#include "results/checkpoint.h"
#include "results/record.h"
#include "stability/delay_history.h"
#include "statistics/error_stats.h"
#include "statistics/histogram.h"

enum { TIME_RTT, TIME_NETWORK, TIME_COMPUTE, TIME_INJECTED, TIME_KINDS };
#define TIME_NAMES NAMES("rtt", "network", "compute", "injected")

// The parts of each Trip, at request & feed.mask.
typedef struct {
    Nanoseconds *sent, *rtt, *compute, *injected;
} Trips;

static inline Trip trips_at(Trips trips, int64_t slot) {
    return (Trip){trips.sent[slot], trips.rtt[slot], trips.compute[slot], trips.injected[slot]};
}

// What a run has had from one evaluator. It outlives a link, and goes into checkpoints.
typedef struct {
    Trips trips;
    Nanoseconds latency; // its latency.delay, which steering may have changed
    Injector injector;
    DelayDraws draws;
    double *snapshot;
    int64_t snapshot_size, snapshot_capacity;
    Witness witness; // for a program
    Histogram delays, times[TIME_KINDS];
    int64_t waits; // steps that it held up
    int64_t last_stall;
} Ledger;

typedef struct {
    const Equilibria *equilibria;
    Schedule schedule;
    Iterate iterate;
    ErrorStats errors;
    DelayHistory *history; // not in checkpoints, since the telemetry has it
    Histogram lateness;
    Ledger ledgers[MAX_PEERS];
    Pick last_picks[MAX_PEERS];
    Losses losses;
} Progress;

// The memory that it takes with the delay bounds known so far.
double progress_bytes(const Scenario *scenario);

// Refuses a run for which that is too much.
bool progress_check_size(const Scenario *scenario, Failure *failure);

// The state before step 0.
Progress *progress_open(Arena *arena, const Scenario *scenario, const Equilibria *equilibria);

// The state that a checkpoint holds, and how much telemetry goes with it. NULL if it does not fit.
Progress *progress_restore(Arena *arena, const Scenario *scenario, const Equilibria *equilibria,
                           Checkpoint *checkpoint, uint64_t *telemetry_bytes, Failure *failure);

typedef struct {
    Pick picks[MAX_PEERS];
    bool waited[MAX_PEERS];
    Punctuality punctuality;
} Step;

// Makes step n, which is ready, at `now`.
Step progress_step(Progress *progress, const Scenario *scenario, Nanoseconds now);

// Of the present theta, or for a program what it last reported.
Score progress_score(const Progress *progress);

bool progress_has_diverged(const Progress *progress);
bool progress_is_complete(const Progress *progress);

// Theta's mean over the window. NULL unless the scenario asks for it, and every step was made.
const double *progress_average(Arena *arena, const Progress *progress);

void progress_archive(Progress *progress, const Scenario *scenario, Archive *archive);
