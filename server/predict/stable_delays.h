// The part of a prediction that varies one delay: the iteration's stable delays, the DDE's windows
// and crossings, and where the two disagree.
#pragma once

#include "predict/fixed_loop.h"

// A negative `up_to` is far enough to show every window. For a decreasing alpha, `limit` is the
// verdict, which no delay changes.
const DelayWindows *stable_delays_find(Arena *arena, const FixedLoop *fixed, int64_t up_to,
                                       Side limit);
