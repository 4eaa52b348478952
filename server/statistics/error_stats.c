#include "statistics/error_stats.h"

#include "model/lanes.h"

#include <math.h>

static const double DIVERGED_RATIO = 1e12;

ErrorStats error_stats_open(Arena *arena, const Scenario *scenario, const Equilibria *equilibria,
                            size_t lanes) {
    ErrorStats errors = {.equilibria = equilibria,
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
    bool error_is_norm = equilibria->root_count == 1 && !equilibria->roots->point;
    errors.error = error_is_norm ? errors.norm : arena_doubles(arena, lanes);
    for (size_t lane = 0; lane < lanes; lane++)
        errors.error[lane] = NAN;
    return errors;
}

void error_stats_measure(ErrorStats *errors, const double *theta) {
    vector_distance_squared(theta, NULL, errors->dimension, errors->lanes, errors->norm);
    for (size_t i = 0; errors->error != errors->norm && i < errors->equilibria->root_count; i++) {
        vector_distance_squared(theta, errors->equilibria->roots[i].point, errors->dimension,
                                errors->lanes, i ? errors->scratch : errors->error);
        for (size_t lane = 0; i && lane < errors->lanes; lane++)
            errors->error[lane] = fmin(errors->error[lane], errors->scratch[lane]);
    }
}

KERNEL_PART void add_errors(ErrorStats *errors, int64_t n, size_t lanes) {
    const double *norm = errors->norm, *error = errors->error;
    double *restrict bound = errors->bound, *restrict diverged = errors->diverged;
    double *restrict sum = errors->window_sum, *restrict max = errors->window_max;
    for (size_t lane = 0; n == 0 && lane < lanes; lane++)
        bound[lane] = DIVERGED_RATIO * DIVERGED_RATIO * fmax(1, norm[lane]);
    for (size_t lane = 0; lane < lanes; lane++) {
        double before = diverged[lane];
        diverged[lane] = norm[lane] <= bound[lane] ? before : 1;
    }
    if (n <= errors->steps / 2)
        return;
    double tail_bound = errors->tail_bound, *restrict tail = errors->window_tail;
    for (size_t lane = 0; lane < lanes; lane++) {
        double lost = diverged[lane];
        tail[lane] += error[lane] <= tail_bound ? lost : 1;
        sum[lane] += error[lane];
        max[lane] = max[lane] >= error[lane] ? max[lane] : error[lane];
    }
}

KERNEL void error_stats_observe(ErrorStats *errors, int64_t n, const double *theta) {
    error_stats_measure(errors, theta);
    FOR_LANES(errors->lanes, add_errors, errors, n);
}

void error_stats_archive(ErrorStats *errors, Archive *archive) {
    archive->reals(archive, "meter.bound", errors->bound, errors->lanes);
    archive->reals(archive, "meter.diverged", errors->diverged, errors->lanes);
    archive->reals(archive, "meter.window_sum", errors->window_sum, errors->lanes);
    archive->reals(archive, "meter.window_max", errors->window_max, errors->lanes);
}
