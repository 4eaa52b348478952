// The intervals of one number in which a margin is positive, from trials at chosen places. An
// interval that lies between two neighbouring places is missed.
#pragma once

#include "results/prediction.h"

enum { MAX_TRIALS = 256 };

typedef struct {
    // It should pass smoothly through 0. NaN if it cannot be known.
    double (*margin)(void *context, double place, Effort *effort);
    void *context;
    double width, precision; // an end is found to within width + precision * end
    bool is_whole;           // only whole numbers count, and an interval has both its ends
    Effort effort;
    size_t count;
    struct {
        double place, margin;
    } trials[MAX_TRIALS]; // in order
} Scan;

// Returns the margin there.
double scan_try(Scan *scan, double place);

// Between the first trial and the last before one that failed, which is how far they were searched.
// Refines each end.
Intervals scan_intervals(Arena *arena, Scan *scan);
