#include "loop/meter.h"

#include "model/lanes.h"

#include <math.h>

static const double DIVERGED_RATIO = 1e12;

Meter meter_open(Arena *arena, const Scenario *scenario, const Target *target, size_t lanes) {
    Meter meter = {.target = target,
                   .dimension = scenario->problem->dimension,
                   .lanes = lanes,
                   .steps = scenario->steps,
                   .norm = arena_doubles(arena, lanes),
                   .bound = arena_doubles(arena, lanes),
                   .diverged = arena_doubles(arena, lanes),
                   .window_sum = arena_doubles(arena, lanes),
                   .window_max = arena_doubles(arena, lanes),
                   .tail_bound = INFINITY,
                   .window_tail = arena_doubles(arena, lanes),
                   .scratch = arena_doubles(arena, lanes)};
    bool error_is_norm = target->root_count == 1 && !target->roots->point;
    meter.error = error_is_norm ? meter.norm : arena_doubles(arena, lanes);
    for (size_t lane = 0; lane < lanes; lane++)
        meter.error[lane] = NAN;
    return meter;
}

void meter_measure(Meter *meter, const double *theta) {
    vector_distance_squared(theta, NULL, meter->dimension, meter->lanes, meter->norm);
    for (size_t i = 0; meter->error != meter->norm && i < meter->target->root_count; i++) {
        vector_distance_squared(theta, meter->target->roots[i].point, meter->dimension,
                                meter->lanes, i ? meter->scratch : meter->error);
        for (size_t lane = 0; i && lane < meter->lanes; lane++)
            meter->error[lane] = fmin(meter->error[lane], meter->scratch[lane]);
    }
}

KERNEL_PART void tally_errors(Meter *meter, int64_t n, size_t lanes) {
    const double *norm = meter->norm, *error = meter->error;
    double *restrict bound = meter->bound, *restrict diverged = meter->diverged;
    double *restrict sum = meter->window_sum, *restrict max = meter->window_max;
    for (size_t lane = 0; n == 0 && lane < lanes; lane++)
        bound[lane] = DIVERGED_RATIO * DIVERGED_RATIO * fmax(1, norm[lane]);
    for (size_t lane = 0; lane < lanes; lane++) {
        double before = diverged[lane];
        diverged[lane] = norm[lane] <= bound[lane] ? before : 1;
    }
    if (n <= meter->steps / 2)
        return;
    double tail_bound = meter->tail_bound, *restrict tail = meter->window_tail;
    for (size_t lane = 0; lane < lanes; lane++) {
        double lost = diverged[lane];
        tail[lane] += error[lane] <= tail_bound ? lost : 1;
        sum[lane] += error[lane];
        max[lane] = max[lane] >= error[lane] ? max[lane] : error[lane];
    }
}

KERNEL void meter_observe(Meter *meter, int64_t n, const double *theta) {
    meter_measure(meter, theta);
    FOR_LANES(meter->lanes, tally_errors, meter, n);
}

void meter_keep(Meter *meter, Keeper *keeper) {
    keeper->reals(keeper, "meter.bound", meter->bound, meter->lanes);
    keeper->reals(keeper, "meter.diverged", meter->diverged, meter->lanes);
    keeper->reals(keeper, "meter.window_sum", meter->window_sum, meter->lanes);
    keeper->reals(keeper, "meter.window_max", meter->window_max, meter->lanes);
}
