// What follows from a delay's rule: how often it replies, and its bounds if none are given.
#pragma once

#include "model/scenario.h"

// The share of draws that bring a reply: 1 less the chance of null.
double delay_reply_share(const DelayRule *rule);

// For "auto": finds a fixed delay of at least `least` steps for evaluator i's group.
typedef bool DelayChooser(const Scenario *scenario, size_t i, int64_t least, int64_t *delay,
                          Failure *failure);

// Takes `least` itself.
DelayChooser delay_choose_least;

// Gives evaluator i's group the delays from lo to hi.
void delay_bound(Arena *arena, Scenario *scenario, size_t i, int64_t lo, int64_t hi);

// Gives "measured" and "auto" delays their bounds. The longest round trip expected of evaluator i
// is probed[i] and the longest that its latency can add. "measured" allows twice that, and at
// least 100 steps. A group takes its slowest copy's, and NULL is no probes.
bool delay_bound_all(Arena *arena, Scenario *scenario, const Nanoseconds *probed,
                     DelayChooser *choose, Failure *failure);
