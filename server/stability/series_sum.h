// What a whole group adds under the picks that occurred: at each delay, the sum of the weighted
// Jacobians of the copies that use it. It is kept up as the picks change, so applying it to a path
// costs the same for any number of copies.
#pragma once

#include "loop/iterate.h"
#include "stability/delays.h"
#include "stability/linearisation.h"

typedef struct SeriesSum SeriesSum;

SeriesSum *series_sum_open(Arena *arena, const Delays *delays, const LinearGroup *group);

// How many different delays the group uses in a step, from a sample of steps.
double series_sum_taps(const Delays *delays, const LinearGroup *group);

// Call it for each step in order, from 0.
void series_sum_step(SeriesSum *sum, int64_t n);

// Sets the sum of the mean replies that the step uses, before the gain. `errors` has the latest
// errors, and `work` is as large as one.
void series_sum_apply(const SeriesSum *sum, const Ring *errors, size_t lanes, double *work,
                      double *replies);
