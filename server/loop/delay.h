// What follows from a delay's rule: how often it replies, and its bounds if none are given.
#pragma once

#include "model/scenario.h"

// The share of draws that bring a reply: 1 less the chance of null.
double delay_reply_share(const DelayRule *rule);

// For "auto": sets evaluator i's delay to a fixed one of at least `least` steps.
typedef bool DelayChooser(Scenario *scenario, size_t i, int64_t least, Failure *failure);

// Gives "measured" and "auto" delays their bounds. The longest round trip expected of evaluator i
// is probed[i] and the longest that its latency can add. "measured" allows twice that, and at
// least 100 steps.
bool delay_bound_all(Scenario *scenario, const Nanoseconds *probed, DelayChooser *choose,
                     Failure *failure);
