// A derivative by central differences of the fourth order, good to about 1e-11.
#pragma once

#include <math.h>
#include <stddef.h>

enum { DIFFERENCE_POINTS = 4 };

// A power of two, so that the points are nearly exact. It grows with the square root of x, since
// a large x says little about how fast the function turns.
static inline double difference_step(double x) {
    return fabs(x) >= 4 && isfinite(x) ? ldexp(0x1p-14, ilogb(x) / 2) : 0x1p-14;
}

static inline double difference_point(double x, double step, size_t at) {
    return x + step * (const double[DIFFERENCE_POINTS]){-2, -1, 1, 2}[at];
}

// From the values f[at * stride] at those points.
static inline double difference_slope(const double *f, size_t stride, double step) {
    return (8 * (f[2 * stride] - f[stride]) - (f[3 * stride] - f[0])) / (12 * step);
}

// The middle one of the three gaps' slopes, which a jump in one gap does not move.
static inline double difference_median(const double *f, size_t stride, double step) {
    double left = f[stride] - f[0], right = f[3 * stride] - f[2 * stride];
    return fmax(fmin(left, right), fmin(fmax(left, right), (f[2 * stride] - f[stride]) / 2)) / step;
}

// How far the slopes of the three gaps are from each other. Where f is smooth it is tiny.
static inline double difference_roughness(const double *f, size_t stride, double step) {
    double middle = (f[2 * stride] - f[stride]) / 2;
    return fmax(fabs(f[stride] - f[0] - middle), fabs(f[3 * stride] - f[2 * stride] - middle)) /
           step / 4;
}
