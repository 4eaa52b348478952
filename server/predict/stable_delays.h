// The part of a prediction that varies the delay: the iteration's stable delays, the DDE's windows
// and crossings, and where the two disagree.
#pragma once

#include "analysis/roots.h"
#include "stability/linearisation.h"

typedef struct {
    const Linearisation *linearisation;
    int64_t up_to; // negative: far enough to show every window
    double effort;
    Side limit; // for a decreasing alpha, the verdict, which no delay changes
} DelaySearch;

void stable_delays_put(Arena *arena, const DelaySearch *search, json_t *result, json_t *dde);
