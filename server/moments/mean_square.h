// What the second moments of a RandomLoop say. Each is exact, or says that it is past the limits on
// work and memory.
#pragma once

#include "analysis/effort.h"
#include "moments/random_loop.h"

// The log growth a step of the rms error lies from `low` to `high`, which are infinite if unknown.
typedef struct {
    double value; // NaN unless it is known to about seven digits
    double low, high;
} MeanSquareGrowth;

// For a constant step size. `least` is a rate that it cannot be under, or -infinity.
MeanSquareGrowth mean_square_growth(const RandomLoop *loop, double least, Effort *effort);

// Above 0 if the loop is stable in mean square, below 0 if it is not, and NaN if that is unknown.
// It takes one trial where the growth takes several, and passes smoothly through 0 at a boundary.
double mean_square_margin(const RandomLoop *loop, Effort *effort);

// The stationary E|theta - root|^2 of a loop that is stable in mean square, or NaN.
double mean_square_floor(const RandomLoop *loop, Effort *effort);

typedef struct {
    double mean; // over the steps n > steps / 2; infinite if it overflows, and NaN if unknown
    double peak; // over all steps
} MeanSquare;

// E|theta[n] - root|^2 in a run. After step `last` it is taken to stay as it is.
MeanSquare mean_square_over_run(const RandomLoop *loop, int64_t last, Effort *effort);
