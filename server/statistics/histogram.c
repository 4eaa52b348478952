#include "statistics/histogram.h"

#include <math.h>

enum { MAX_PRECISE_SETS = 8, COARSE_PRECISION = 6 };

Histogram histogram_open_among(Arena *arena, size_t sets) {
    int precision = sets > MAX_PRECISE_SETS ? COARSE_PRECISION : HISTOGRAM_PRECISION;
    size_t buckets = (size_t)(HISTOGRAM_TOP_BIT - precision + 1) << precision;
    return (Histogram){
        .buckets = arena_new(arena, int64_t, buckets), .min = INT64_MAX, .precision = precision};
}

Histogram histogram_open(Arena *arena) {
    return histogram_open_among(arena, 1);
}

void histogram_merge(Histogram *total, const Histogram *part) {
    for (size_t i = histogram_bucket(part, part->min); i <= histogram_bucket(part, part->max); i++)
        total->buckets[i] += part->buckets[i];
    total->count += part->count;
    total->sum += part->sum;
    total->min = min_i64(total->min, part->min);
    total->max = max_i64(total->max, part->max);
}

int64_t histogram_bucket_middle(const Histogram *histogram, size_t bucket) {
    int dropped_bits = (int)max_size(bucket >> histogram->precision, 1) - 1;
    size_t kept = bucket - ((size_t)dropped_bits << histogram->precision);
    return (int64_t)((2 * kept + 1) << dropped_bits >> 1);
}

double histogram_quantile(const Histogram *histogram, double fraction) {
    if (!histogram->count)
        return NAN;
    size_t bucket = histogram_bucket(histogram, histogram->min),
           last = histogram_bucket(histogram, histogram->max);
    double wanted = fraction * (double)histogram->count;
    for (; bucket < last && (double)histogram->buckets[bucket] < wanted; bucket++)
        wanted -= (double)histogram->buckets[bucket];
    return (double)max_i64(histogram->min,
                           min_i64(histogram_bucket_middle(histogram, bucket), histogram->max));
}

void histogram_archive(Histogram *histogram, Archive *archive) {
    archive_count(archive, "histogram.count", &histogram->count);
    archive_integer(archive, "histogram.min", &histogram->min, 0, INT64_MAX);
    archive_count(archive, "histogram.max", &histogram->max);
    archive->reals(archive, "histogram.sum", &histogram->sum, 1);
    size_t first = histogram_bucket(histogram, histogram->min),
           last = histogram_bucket(histogram, histogram->max);
    archive->integers(archive, "histogram.buckets", histogram->buckets + first,
                      first <= last ? last - first + 1 : 0, 0, LARGEST_KEPT);
}
