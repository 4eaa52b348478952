// The path that the loop takes with each reply at its mean, from the mean of the start.
#pragma once

#include "stability/verdict.h"

typedef struct {
    const double *end; // NULL if it diverged
    double peak_error; // NaN with no root
} MeanPath;

// Under one draw of the judge's delays, which is always the same; but copies with random delays
// use their replies as they do on average. It ends with the scenario's
// steps, at rest, or when the effort runs out.
MeanPath mean_path_follow(Arena *arena, const Judge *judge, double effort);
