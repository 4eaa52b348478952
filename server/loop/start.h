// theta[k] for k <= 0
#pragma once

#include "model/scenario.h"

typedef struct {
    Start start;
    size_t dimension;
    Random random;
} StartSource;

StartSource start_open(Arena *arena, const Scenario *scenario, Paths paths);

// The mean of theta[0], as a new vector.
double *start_mean(Arena *arena, const Scenario *scenario);

// E|theta[0]|^2
double start_mean_square(const Scenario *scenario);

// theta is [dimension][lanes].
void start_fill(StartSource *source, int64_t k, double *theta);
