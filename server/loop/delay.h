// Where a delay's numbers come from when the scenario does not fix them.
#pragma once

#include "model/scenario.h"

// {"uniform": [lo, hi]}: the draws for one evaluator, with the step as the request.
Random delay_draws_open(Arena *arena, const EvaluatorPlan *plan, Paths paths);

static inline int64_t delay_drawn(const DelayRule *rule, double uniform) {
    return rule->lo + (int64_t)(uniform * (double)(rule->hi - rule->lo + 1));
}

// Turns "measured" into [0, hi]: twice the longest round trip expected, and at least 100 steps.
bool delay_bound_measured(EvaluatorPlan *plan, Nanoseconds longest, Nanoseconds tick,
                          Failure *failure);
