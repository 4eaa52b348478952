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

// The parts of each Trip, at request & mask.
typedef struct {
    Nanoseconds *sent, *rtt, *compute, *injected;
    int64_t mask;
} Trips;

static inline Trip trips_at(Trips trips, int64_t k) {
    int64_t slot = k & trips.mask;
    return (Trip){trips.sent[slot], trips.rtt[slot], trips.compute[slot], trips.injected[slot]};
}

// The figures of all copies with one name.
typedef struct {
    Histogram delays, times[TIME_KINDS];
    int64_t waits; // steps that one of them held up
    int64_t last_wait, last_stall;
} Pool;

// What a run has had from one copy. It outlives a link, and goes into checkpoints.
typedef struct {
    const char *label;
    Pool *pool;
    Trips trips;
    Nanoseconds latency; // its latency.delay, which steering may have changed
    Injector injector;
    DelayDraws draws;
    double *snapshot;
    int64_t snapshot_size, snapshot_capacity;
    Witness witness;           // for a program
    double replies, real_time; // their number, and what the real link and compute added to them
} Ledger;

typedef struct {
    const Equilibria *equilibria;
    Schedule schedule;
    Iterate iterate;
    ErrorStats errors;
    DelayHistory *history; // not in checkpoints, since the telemetry has it
    Histogram lateness;
    Ledger *ledgers;          // each of these is [evaluator]
    Pick *picks, *last_picks; // of the last step, and of the one before
    bool *waited;
    Losses losses;
} Progress;

// The memory that it takes with the delay bounds known so far.
double progress_bytes(const Scenario *scenario);

// The state before step 0.
Progress *progress_open(Arena *arena, const Scenario *scenario, const Equilibria *equilibria);

// The state that a checkpoint holds, and how much telemetry goes with it. NULL if it does not fit.
Progress *progress_restore(Arena *arena, const Scenario *scenario, const Equilibria *equilibria,
                           Checkpoint *checkpoint, uint64_t *telemetry_bytes, Failure *failure);

// Evaluator i's first request that has no reply.
static inline int64_t progress_unanswered(const Progress *progress, size_t i) {
    return progress->schedule.feeds[i].unanswered;
}

// Whether the next step needs a reply from it that has not come.
static inline bool progress_lacks_reply(const Progress *progress, size_t i) {
    return schedule_needed_at(&progress->schedule, i, 0) == NEVER;
}

// Its next `count` replies came at `now`, and took `compute` each. Adds their injected latency.
void progress_take_arrivals(Progress *progress, size_t i, size_t count, Nanoseconds now,
                            Nanoseconds compute);

// Its arrays are [evaluator], and last until the next step.
typedef struct {
    const Pick *picks;
    const bool *waited;
    bool repeats; // the picks of the step before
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
