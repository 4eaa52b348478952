// cmocka, a comparison of doubles that fails on NaN, and a seeded generator for property tests.
#pragma once

#include "base/failure.h"
#undef fail // cmocka has its own

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_near(actual, expected, tolerance)                                                   \
    do {                                                                                           \
        double actual_ = (actual), expected_ = (expected), tolerance_ = (tolerance);               \
        if (!(fabs(actual_ - expected_) <= tolerance_))                                            \
            fail_msg("%s is %.17g, not %.17g within %g", #actual, actual_, expected_, tolerance_); \
    } while (0)

// Knuth's 64-bit linear congruential generator, in [low, high).
static inline double draw_real(uint64_t *seed, double low, double high) {
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return low + (high - low) * (double)(*seed >> 11) * 0x1p-53;
}

// Both ends included.
static inline int64_t draw_integer(uint64_t *seed, int64_t low, int64_t high) {
    return low + (int64_t)draw_real(seed, 0, (double)(high - low + 1));
}
