// How far each lane's theta is from the root, now and over the window n > steps / 2.
#pragma once

#include "base/archive.h"
#include "equilibria/equilibria.h"
#include "statistics/cycles.h"

// Each array is [lanes], and holds squares.
typedef struct {
    const Equilibria *equilibria;
    size_t dimension, lanes;
    int64_t steps;
    double *norm, *error; // of the last theta; the error is NaN if there is no root
    double *bound;        // a lane has diverged once its norm is not under this
    double *diverged;     // 1 if it has, else 0
    double *window_sum, *window_max;
    double tail_bound;   // set by the caller, or infinite
    double *window_tail; // steps with an error over it, or after divergence
    double *peak;        // over all steps, if alpha decreases; otherwise NULL
    double *scratch, *projected;
    double *theta_sum;  // [dimension][lanes] over the window, with `average`; otherwise NULL
    CycleMeter *cycles; // set by the caller, or NULL
} ErrorStats;

static inline int64_t error_stats_window(int64_t steps) {
    return steps - steps / 2;
}

ErrorStats error_stats_open(Arena *arena, const Scenario *scenario, const Equilibria *equilibria,
                            size_t lanes);

// Takes theta[n], for n = 0, 1, ... in turn.
void error_stats_observe(ErrorStats *errors, int64_t n, const double *theta);

// Sets `norm` and `error` alone.
void error_stats_measure(ErrorStats *errors, const double *theta);

// Sets theta[dimension] to a lane's mean over the window, once all the steps are made.
void error_stats_average(const ErrorStats *errors, size_t lane, double *theta);

void error_stats_archive(ErrorStats *errors, Archive *archive);
