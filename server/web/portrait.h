// An even sample of a path in the plane, in bounded memory. Steps fall into equal buckets, as in a
// decimator, and each keeps one of its points at random. So the sample is dense where the path
// spends its time, and no stride can fall in step with an oscillation.
#pragma once

#include "json/value.h"

#include <stdint.h>

typedef struct {
    double n, x, y;
} Position;

typedef struct {
    Position position;
    uint64_t lot; // the highest stays; 0 in an empty bucket
} Entrant;

typedef struct {
    Entrant *buckets;
    size_t capacity;
    int shift; // a bucket is 2^shift steps wide
    int64_t count;
    Position first, last;
} Portrait;

Portrait portrait_open(Arena *arena, size_t buckets);

// Takes steps from 0 to 2^62 in rising order. It skips other steps, and points that are not finite.
void portrait_add(Portrait *portrait, Position position);

// The points kept, in order, the first and last among them. `positions` has room for capacity + 2.
size_t portrait_positions(const Portrait *portrait, Position *positions);

// {n, x, y} as a page's columns. NULL for an empty path.
json_t *portrait_json(const Portrait *portrait);
