// A scenario made ready for theory: its delays settled, and the loop linearised at one equilibrium
// with each delay held fixed, which is what characteristic roots are about.
#pragma once

#include "results/prediction.h"

typedef struct {
    const Scenario *scenario; // as it was given
    Judge judge;              // under the delays as they vary
    DelaySummary *delays;
    Delays held;
    const char *refusal; // why a run would find no delay for "auto", or NULL

    size_t index; // of the equilibrium: at first, the one that the start leads to
    const Linearisation *linearisation;
    LinearLoop loop;
    Equation equation;
} FixedLoop;

typedef struct {
    const Equilibria *equilibria; // if they are known already
    const int64_t *delays;        // by evaluator, in place of the scenario's; or NULL
    double effort;                // for each figure; 0 for PREDICTION_EFFORT
} FixedLoopOptions;

// Refuses a problem with nowhere to linearise, or past the limits on size.
FixedLoop *fixed_loop_open(Arena *arena, const Scenario *scenario, FixedLoopOptions options,
                           Failure *failure);

// To another equilibrium, if it can be linearised there within the limits.
void fixed_loop_move(Arena *arena, FixedLoop *fixed, size_t index);

// The stable fixed delay of least growth for this evaluator, from `least` on.
// Refuses if there is none, with an alpha that would do.
bool fixed_loop_best_delay(const FixedLoop *fixed, size_t evaluator, int64_t least, int64_t *delay,
                           Failure *failure);
