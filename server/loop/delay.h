// Where a delay's numbers come from when the scenario does not fix them.
#pragma once

#include "model/scenario.h"

// {"uniform": [lo, hi]}: the draws for one evaluator, with the step as the request.
Random delay_draws_open(Arena *arena, const EvaluatorPlan *plan, Paths paths);

// Sets delays[lane] for step n, if the rule draws them.
void delay_draw(const DelayRule *rule, Random *draws, int64_t n, int64_t *delays);

// For "auto": sets evaluator i's delay to a fixed one of at least `least` steps.
typedef bool DelayChooser(Scenario *scenario, size_t i, int64_t least, Failure *failure);

// Gives "measured" and "auto" delays their bounds. The longest round trip expected of evaluator i
// is probed[i] and the longest that its latency can add. "measured" allows twice that, and at
// least 100 steps.
bool delay_bound_all(Scenario *scenario, const Nanoseconds *probed, DelayChooser *choose,
                     Failure *failure);
