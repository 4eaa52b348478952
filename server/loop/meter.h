// How far each lane's theta is from the root, now and over the window n > steps / 2.
#pragma once

#include "loop/keeper.h"
#include "loop/target.h"

// Each array is [lanes], and holds squares.
typedef struct {
    const Target *target;
    size_t dimension, lanes;
    int64_t steps;
    double *norm, *error; // of the last theta; the error is NaN if there is no root
    double *bound;        // a lane has diverged once its norm is not under this
    double *diverged;     // 1 if it has, else 0
    double *window_sum, *window_max;
    double tail_bound;   // set by the caller, or infinite
    double *window_tail; // steps with an error over it, or after divergence
    double *scratch;
} Meter;

static inline int64_t meter_window(int64_t steps) {
    return steps - steps / 2;
}

Meter meter_open(Arena *arena, const Scenario *scenario, const Target *target, size_t lanes);

// Takes theta[n], for n = 0, 1, ... in turn.
void meter_observe(Meter *meter, int64_t n, const double *theta);

// Sets `norm` and `error` alone.
void meter_measure(Meter *meter, const double *theta);

void meter_keep(Meter *meter, Keeper *keeper);
