// Where a delay's numbers come from when the scenario does not fix them.
#pragma once

#include "model/scenario.h"

// {"uniform": [lo, hi]}: the draws for one evaluator, with the step as the request.
Random delay_draws_open(Arena *arena, const EvaluatorPlan *plan, Paths paths);

static inline int64_t delay_drawn(const DelayRule *rule, double uniform) {
    return rule->lo + (int64_t)(uniform * (double)(rule->hi - rule->lo + 1));
}

// For "auto": sets evaluator i's delay to a fixed one of at least `least` steps.
typedef bool DelayChooser(Scenario *scenario, size_t i, int64_t least, Failure *failure);

// Gives "measured" and "auto" delays their bounds. The longest round trip expected of evaluator i
// is probed[i] and the longest that its latency can add. "measured" allows twice that, and at
// least 100 steps.
bool delay_bound_all(Scenario *scenario, const Nanoseconds *probed, DelayChooser *choose,
                     Failure *failure);
