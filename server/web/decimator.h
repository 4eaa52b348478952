// Thins a series of any length in bounded memory, and keeps its peaks. Steps fall into equal
// buckets, each of which keeps its lowest and its highest point. When the buckets run out, they are
// merged in pairs. A series of up to twice as many steps as there are buckets loses nothing.
#pragma once

#include "json/value.h"

#include <stdint.h>

typedef struct {
    double n, value;
    double partner; // another value at the same step, which is carried along
} Sample;

typedef struct {
    Sample low, high;
    bool is_used;
} Bucket;

typedef struct {
    Bucket *buckets;
    size_t capacity;
    int shift; // a bucket is 2^shift steps wide
    int64_t count;
    Sample first, last;
} Decimator;

// `buckets` is even.
Decimator decimator_open(Arena *arena, size_t buckets);

// Takes steps from 0 to 2^62 in rising order. It skips other steps, and values that are not finite.
void decimator_add(Decimator *decimator, Sample sample);

// The points kept, in order, the first and last among them. `samples` has room for
// 2 * capacity + 2. Points inside a level stretch are left out.
size_t decimator_samples(const Decimator *decimator, Sample *samples);

// {x, y} as a page's columns, and `partner` if asked for. NULL for an empty series.
json_t *decimator_json(const Decimator *decimator, bool with_partner);
