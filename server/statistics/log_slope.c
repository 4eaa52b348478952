#include "statistics/log_slope.h"

#include "base/numbers.h"

#include <math.h>

static double log_of_sum(double log_a, double log_b) {
    double high = log_a > log_b ? log_a : log_b, low = log_a > log_b ? log_b : log_a;
    return low == -INFINITY ? high : high + log1p(exp(low - high));
}

LogSlope log_slope_open(Arena *arena) {
    LogSlope log_slope = {.bins = arena_doubles(arena, LOG_SLOPE_BINS), .stride = 1};
    log_slope.bins[0] = -INFINITY;
    return log_slope;
}

void log_slope_rescale(LogSlope *log_slope, double log_ratio) {
    double *bin = &log_slope->bins[log_slope->complete];
    *bin = log_of_sum(*bin, log(log_slope->pending) + log_slope->log_unit);
    log_slope->pending = 0;
    log_slope->log_unit += log_ratio;
}

void log_slope_add(LogSlope *log_slope, double energy) {
    log_slope->pending += energy;
    if (++log_slope->filled < log_slope->stride)
        return;
    log_slope_rescale(log_slope, 0);
    log_slope->filled = 0;
    if (++log_slope->complete == LOG_SLOPE_BINS) {
        log_slope->complete /= 2;
        log_slope->stride *= 2;
        for (int64_t i = 0; i < log_slope->complete; i++)
            log_slope->bins[i] = log_of_sum(log_slope->bins[2 * i], log_slope->bins[2 * i + 1]);
    }
    log_slope->bins[log_slope->complete] = -INFINITY;
}

// Least squares under a Hann window, which keeps an oscillation from tilting the line.
static double fitted_slope(const double *values, int64_t count) {
    double moment = 0, inertia = 0;
    for (int64_t i = 0; i < count; i++) {
        double x = (double)i - (double)(count - 1) / 2;
        double weight = 1 + cos(2 * M_PI * x / (double)(count + 1));
        moment += weight * x * (values[i] - values[0]);
        inertia += weight * x * x;
    }
    return moment / inertia;
}

Slope log_slope_slope(const LogSlope *log_slope, int64_t memory) {
    double window[LOG_SLOPE_BINS / 2] = {0};
    int64_t count = log_slope->complete / 2, first = log_slope->complete - count;
    int64_t box = min_i64((memory + log_slope->stride - 1) / log_slope->stride, first / 4);
    for (int64_t i = 0; i < count; i++) {
        window[i] = -INFINITY;
        for (int64_t back = 0; back < box; back++)
            window[i] = log_of_sum(window[i], log_slope->bins[first + i - back]);
        if (window[i] == -INFINITY)
            return (Slope){.rate = -INFINITY};
    }
    double whole = fitted_slope(window, count), early = fitted_slope(window, count / 2);
    double late = fitted_slope(window + count / 2, count - count / 2);
    double unit = 0.5 / (double)log_slope->stride;
    return (Slope){.rate = whole * unit,
                   .spread = fmax(fabs(early - whole), fabs(late - whole)) * unit};
}

void log_slope_archive(LogSlope *log_slope, Archive *archive) {
    archive->reals(archive, "trend.bins", log_slope->bins, LOG_SLOPE_BINS);
    archive_integer(archive, "trend.complete", &log_slope->complete, 0, LOG_SLOPE_BINS - 1);
    archive_integer(archive, "trend.stride", &log_slope->stride, 1, LARGEST_KEPT);
    archive_count(archive, "trend.filled", &log_slope->filled);
    archive->reals(archive, "trend.pending", &log_slope->pending, 1);
    archive->reals(archive, "trend.log_unit", &log_slope->log_unit, 1);
}
