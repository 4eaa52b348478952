#pragma once

#include "stability/verdict.h"

// Each step halves the error, but one in five triples it. So a typical path shrinks, at
// 0.8 log 0.5 + 0.2 log 3, and the mean square doubles.
#define BURSTS                                                                                     \
    DECAY "'alpha': 0.5, 'mobile': {}, "                                                           \
          "'cloud': {'gain': -5, 'delay': {'values': [0, null], 'weights': [1, 4]}}"

// `keys` are as in scenario_of.
Judge judge_of(Arena *arena, const char *keys);
