// A scenario made ready for theory: its delays settled, and the loop linearised at one equilibrium
// with each delay held fixed, which is what characteristic roots are about.
#pragma once

#include "analysis/windows.h"
#include "results/prediction.h"

typedef struct {
    const Scenario *scenario; // as it was given
    Judge judge;              // under the delays as they vary
    DelaySummary *delays;     // by the first copy of each group
    Judge held;               // under those summaries' delays
    size_t varied;            // the first copy of the group whose delay searches vary
    const char *refusal;      // why a run would find no delay for "auto", or NULL

    size_t index; // of the equilibrium: at first, the one that the start leads to
    const Linearisation *linearisation; // with the delays held, as are the next two
    LinearLoop loop;
    Equation equation;
} FixedLoop;

typedef struct {
    const Equilibria *equilibria; // if they are known already
    const int64_t *delays;        // by evaluator, in place of the scenario's; or NULL
    double effort;                // for each figure; 0 for PREDICTION_EFFORT
    const char *varied;           // an evaluator's name; NULL for the last
    KnownEquilibria known;        // without `equilibria`
} FixedLoopOptions;

// Refuses a problem with nowhere to linearise, or past the limits on size.
FixedLoop *fixed_loop_open(Arena *arena, const Scenario *scenario, FixedLoopOptions options,
                           Failure *failure);

// To another equilibrium, if it can be linearised there within the limits.
void fixed_loop_move(Arena *arena, FixedLoop *fixed, size_t index);

// What a search must assume about copies, or NULL. If so, its delays have large fleets.
const char *fixed_loop_fleet_assumption(const FixedLoop *fixed);

// Those that are held, by evaluator, as a new list.
int64_t *fixed_loop_delays(Arena *arena, const FixedLoop *fixed);

// The varied delay's windows, as far as `up_to`, or past the last if that is negative.
Windows fixed_loop_windows(Arena *arena, const Equation *equation, int64_t up_to, double effort);

// The stable fixed delay of least growth for the varied evaluator, from `least` on.
// Refuses if there is none, with an alpha that would do.
bool fixed_loop_best_delay(const FixedLoop *fixed, int64_t least, int64_t *delay, Failure *failure);
