#include "loop/trend.h"

#include "base/numbers.h"

#include <math.h>

static double log_of_sum(double log_a, double log_b) {
    double high = log_a > log_b ? log_a : log_b, low = log_a > log_b ? log_b : log_a;
    return low == -INFINITY ? high : high + log1p(exp(low - high));
}

Trend trend_open(Arena *arena) {
    Trend trend = {.bins = arena_doubles(arena, TREND_BINS), .stride = 1};
    trend.bins[0] = -INFINITY;
    return trend;
}

void trend_rescale(Trend *trend, double log_ratio) {
    double *bin = &trend->bins[trend->complete];
    *bin = log_of_sum(*bin, log(trend->pending) + trend->log_unit);
    trend->pending = 0;
    trend->log_unit += log_ratio;
}

void trend_add(Trend *trend, double energy) {
    trend->pending += energy;
    if (++trend->filled < trend->stride)
        return;
    trend_rescale(trend, 0);
    trend->filled = 0;
    if (++trend->complete == TREND_BINS) {
        trend->complete /= 2;
        trend->stride *= 2;
        for (int64_t i = 0; i < trend->complete; i++)
            trend->bins[i] = log_of_sum(trend->bins[2 * i], trend->bins[2 * i + 1]);
    }
    trend->bins[trend->complete] = -INFINITY;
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

Slope trend_slope(const Trend *trend, int64_t memory) {
    double window[TREND_BINS / 2] = {0};
    int64_t count = trend->complete / 2, first = trend->complete - count;
    int64_t box = min_i64((memory + trend->stride - 1) / trend->stride, first / 4);
    for (int64_t i = 0; i < count; i++) {
        window[i] = -INFINITY;
        for (int64_t back = 0; back < box; back++)
            window[i] = log_of_sum(window[i], trend->bins[first + i - back]);
        if (window[i] == -INFINITY)
            return (Slope){.rate = -INFINITY};
    }
    double whole = fitted_slope(window, count), early = fitted_slope(window, count / 2);
    double late = fitted_slope(window + count / 2, count - count / 2);
    double unit = 0.5 / (double)trend->stride;
    return (Slope){.rate = whole * unit,
                   .spread = fmax(fabs(early - whole), fabs(late - whole)) * unit};
}

void trend_keep(Trend *trend, Keeper *keeper) {
    keeper->reals(keeper, "trend.bins", trend->bins, TREND_BINS);
    keep_integer(keeper, "trend.complete", &trend->complete, 0, TREND_BINS - 1);
    keep_integer(keeper, "trend.stride", &trend->stride, 1, LARGEST_KEPT);
    keep_count(keeper, "trend.filled", &trend->filled);
    keeper->reals(keeper, "trend.pending", &trend->pending, 1);
    keeper->reals(keeper, "trend.log_unit", &trend->log_unit, 1);
}
