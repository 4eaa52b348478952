// The growth rate of the loop frozen at its mean delays and step size, from its characteristic
// roots. It serves where a run is too short to measure the rate, and its delays hardly varied.
#pragma once

#include "model/scenario.h"
#include "statistics/log_slope.h"
#include "statistics/running_moments.h"

typedef struct {
    size_t evaluator_count;
    const Matrix *gains, *jacobians; // [evaluator]
    const RunningMoments *delays;
    double alpha;
} Frozen;

// `least` covers what two deviations of each delay could change. False if the problem is too large
// for a quick answer, or the delays varied too much for their mean to stand for them.
bool frozen_slope(const Frozen *frozen, Slope *slope);
