#include "web/thinner.h"

#include "web/page.h"

#include <math.h>

Thinner thinner_open(Arena *arena, size_t buckets) {
    return (Thinner){.buckets = arena_new(arena, Bucket, buckets), .capacity = buckets};
}

// Of equal values the first is the low and the last the high, so a level bucket keeps its ends.
static void put(Bucket *bucket, Sample sample) {
    if (!bucket->is_used || sample.value < bucket->low.value)
        bucket->low = sample;
    if (!bucket->is_used || sample.value >= bucket->high.value)
        bucket->high = sample;
    bucket->is_used = true;
}

static void merge_pairs(Thinner *thinner) {
    for (size_t i = 1; i < thinner->capacity; i++) {
        Bucket bucket = thinner->buckets[i];
        if (!bucket.is_used)
            continue;
        thinner->buckets[i].is_used = false;
        put(&thinner->buckets[i / 2], bucket.low);
        put(&thinner->buckets[i / 2], bucket.high);
    }
    thinner->shift++;
}

void thinner_add(Thinner *thinner, Sample sample) {
    if (!isfinite(sample.value) || !(sample.n >= thinner->last.n && sample.n <= 0x1p62))
        return;
    if (!thinner->count++)
        thinner->first = sample;
    thinner->last = sample;
    uint64_t offset = (uint64_t)(int64_t)(sample.n - thinner->first.n);
    while (offset >> thinner->shift >= thinner->capacity)
        merge_pairs(thinner);
    put(&thinner->buckets[offset >> thinner->shift], sample);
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

size_t thinner_samples(const Thinner *thinner, Sample *samples) {
    if (!thinner->count)
        return 0;
    size_t count = 1;
    samples[0] = thinner->first;
    for (size_t i = 0; i < thinner->capacity; i++) {
        const Bucket *bucket = &thinner->buckets[i];
        if (!bucket->is_used)
            continue;
        bool rises = bucket->low.n < bucket->high.n;
        count = append(samples, count, rises ? bucket->low : bucket->high);
        count = append(samples, count, rises ? bucket->high : bucket->low);
    }
    return append(samples, count, thinner->last);
}

json_t *thinner_json(const Thinner *thinner, bool with_partner) {
    if (!thinner->count)
        return NULL;
    Arena arena = {0};
    Sample *samples = arena_new(&arena, Sample, 2 * thinner->capacity + 2);
    size_t count = thinner_samples(thinner, samples), stride = sizeof(Sample) / sizeof(double);
    json_t *series =
        json_pack("{so so so* sb}", "x", page_column(&samples->n, count, stride), "y",
                  page_column(&samples->value, count, stride), "partner",
                  with_partner ? page_column(&samples->partner, count, stride) : NULL, "thinned",
                  thinner->shift > 1 && count > 2 && (int64_t)count < thinner->count);
    arena_free(&arena);
    return series;
}
