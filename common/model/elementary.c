#include "model/elementary.h"

#include "model/lanes.h"

#include <math.h>
#include <stdint.h>

static const double FARTHEST = 700;
// Adding this rounds to a whole number, and leaves it in the low bits with the exponent's bias.
static const double ROUNDER = 0x1.8p52 + 1023;
// The high part ends in zeros, so that its multiples are exact.
static const double LN2_HIGH = 0x1.62e42feep-1, LN2_LOW = 0x1.a39ef35793c76p-33;

// Separate loops, since gcc does not vectorise the series behind a branch.
KERNEL_PART void clamp(double *x, size_t count, double factor) {
    for (size_t i = 0; i < count; i++) {
        double scaled = factor * x[i];
        x[i] = scaled > FARTHEST ? FARTHEST : scaled;
    }
    for (size_t i = 0; i < count; i++) {
        double value = x[i];
        x[i] = value < -FARTHEST ? -FARTHEST : value;
    }
}

// 2^n exp(r), with |r| at most log(2) / 2 and Taylor's series to r^13.
KERNEL_PART double exponential(double x) {
    union {
        double real;
        uint64_t bits;
    } power = {x * M_LOG2E + ROUNDER};
    double n = power.real - ROUNDER, r = (x - n * LN2_HIGH) - n * LN2_LOW;
    double r2 = r * r, r4 = r2 * r2;
    double low = (1. / 2 + r * (1. / 6)) + r2 * (1. / 24 + r * (1. / 120));
    double middle = (1. / 720 + r * (1. / 5040)) + r2 * (1. / 40320 + r * (1. / 362880));
    double high =
        (1. / 3628800 + r * (1. / 39916800)) + r2 * (1. / 479001600 + r * (1. / 6227020800));
    power.bits <<= 52;
    return (1 + (r + r2 * (low + r4 * (middle + r4 * high)))) * power.real;
}

KERNEL void elementary_exp(double *x, size_t count) {
    clamp(x, count, 1);
    for (size_t i = 0; i < count; i++)
        x[i] = exponential(x[i]);
}

KERNEL void elementary_tanh(double *x, size_t count) {
    clamp(x, count, 2);
    for (size_t i = 0; i < count; i++) {
        double e = exponential(x[i]);
        x[i] = (e - 1) / (e + 1);
    }
}
