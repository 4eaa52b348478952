#include "web/decimator.h"

#include "web/page.h"

#include <math.h>

Decimator decimator_open(Arena *arena, size_t buckets) {
    return (Decimator){.buckets = arena_new(arena, Bucket, buckets), .capacity = buckets};
}

// Of equal values the first is the low and the last the high, so a level bucket keeps its ends.
static void put(Bucket *bucket, Sample sample) {
    if (!bucket->is_used || sample.value < bucket->low.value)
        bucket->low = sample;
    if (!bucket->is_used || sample.value >= bucket->high.value)
        bucket->high = sample;
    bucket->is_used = true;
}

static void merge_pairs(Decimator *decimator) {
    for (size_t i = 1; i < decimator->capacity; i++) {
        Bucket bucket = decimator->buckets[i];
        if (!bucket.is_used)
            continue;
        decimator->buckets[i].is_used = false;
        put(&decimator->buckets[i / 2], bucket.low);
        put(&decimator->buckets[i / 2], bucket.high);
    }
    decimator->shift++;
}

void decimator_add(Decimator *decimator, Sample sample) {
    if (!isfinite(sample.value) || !(sample.n >= decimator->last.n && sample.n <= 0x1p62))
        return;
    if (!decimator->count++)
        decimator->first = sample;
    decimator->last = sample;
    uint64_t offset = (uint64_t)(int64_t)(sample.n - decimator->first.n);
    while (offset >> decimator->shift >= decimator->capacity)
        merge_pairs(decimator);
    put(&decimator->buckets[offset >> decimator->shift], sample);
}

static bool is_level(Sample a, Sample b) {
    return a.value == b.value && a.partner == b.partner;
}

static size_t append(Sample *samples, size_t count, Sample sample) {
    if (sample.n == samples[count - 1].n)
        return count;
    count -= count > 1 && is_level(samples[count - 2], samples[count - 1]) &&
             is_level(samples[count - 1], sample);
    samples[count] = sample;
    return count + 1;
}

size_t decimator_samples(const Decimator *decimator, Sample *samples) {
    if (!decimator->count)
        return 0;
    size_t count = 1;
    samples[0] = decimator->first;
    for (size_t i = 0; i < decimator->capacity; i++) {
        const Bucket *bucket = &decimator->buckets[i];
        if (!bucket->is_used)
            continue;
        bool rises = bucket->low.n < bucket->high.n;
        count = append(samples, count, rises ? bucket->low : bucket->high);
        count = append(samples, count, rises ? bucket->high : bucket->low);
    }
    return append(samples, count, decimator->last);
}

json_t *decimator_json(const Decimator *decimator, bool with_partner) {
    if (!decimator->count)
        return NULL;
    Arena arena = {0};
    Sample *samples = arena_new(&arena, Sample, 2 * decimator->capacity + 2);
    size_t count = decimator_samples(decimator, samples), stride = sizeof(Sample) / sizeof(double);
    json_t *series =
        json_pack("{so so so* sb}", "x", page_column(&samples->n, count, stride), "y",
                  page_column(&samples->value, count, stride), "partner",
                  with_partner ? page_column(&samples->partner, count, stride) : NULL, "thinned",
                  decimator->shift > 1 && count > 2 && (int64_t)count < decimator->count);
    arena_free(&arena);
    return series;
}
