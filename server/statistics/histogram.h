// Quantiles of whole numbers in bounded memory: exact below 2048, and within 0.05% above.
#pragma once

#include "base/archive.h"
#include "base/arena.h"
#include "base/numbers.h"

enum {
    HISTOGRAM_PRECISION = 10, // in bits
    HISTOGRAM_TOP_BIT = 45,   // ten hours in nanoseconds; larger values share the last bucket
};

typedef struct {
    int64_t *buckets;
    int64_t count, min, max;
    double sum;
    int precision;
} Histogram;

Histogram histogram_open(Arena *arena);

// For one of so many sets of times. Past 8 sets it is within 0.8%, in a sixteenth of the memory.
Histogram histogram_open_among(Arena *arena, size_t sets);

static inline size_t histogram_bucket(const Histogram *histogram, int64_t value) {
    int precision = histogram->precision;
    value = min_i64(value, (INT64_C(1) << HISTOGRAM_TOP_BIT) - 1);
    int dropped_bits = 63 - precision - __builtin_clzll((uint64_t)value | 1U << precision);
    return ((size_t)dropped_bits << precision) + (size_t)(value >> dropped_bits);
}

// The value that stands for a bucket.
int64_t histogram_bucket_middle(const Histogram *histogram, size_t bucket);

// Counts `value`, which is not negative, `times` times.
static inline void histogram_add(Histogram *histogram, int64_t value, int64_t times) {
    histogram->buckets[histogram_bucket(histogram, value)] += times;
    histogram->count += times;
    histogram->sum += (double)value * (double)times;
    histogram->min = min_i64(histogram->min, value);
    histogram->max = max_i64(histogram->max, value);
}

// Both have the same precision.
void histogram_merge(Histogram *total, const Histogram *part);

// The least value with this fraction of the counts at or below it. NaN if there are none.
double histogram_quantile(const Histogram *histogram, double fraction);

void histogram_archive(Histogram *histogram, Archive *archive);
