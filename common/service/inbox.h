// Requests that have reached an evaluator, and wait to be computed.
#pragma once

#include "base/numbers.h"

// Requests in a row.
typedef struct {
    int64_t first;
    size_t count;
    const double *theta;
    Nanoseconds came; // if they had to wait; otherwise 0
} Batch;

typedef struct Parcel Parcel;

// Start one as all zeros, but for its dimension.
typedef struct {
    size_t dimension, bytes;
    Parcel *first, *last;
} Inbox;

// Keeps a copy.
void inbox_add(Inbox *inbox, Batch batch);

// The oldest, or NULL. It stays in place until it is taken.
const Batch *inbox_front(const Inbox *inbox);

// Takes out the first `count` requests of the oldest batch.
void inbox_take(Inbox *inbox, size_t count);

// Returns how many requests it took out.
size_t inbox_keep_newest(Inbox *inbox);
void inbox_clear(Inbox *inbox);

static inline Batch batch_after(Batch batch, size_t count, size_t dimension) {
    return (Batch){batch.first + (int64_t)count, batch.count - count,
                   batch.theta + count * dimension, batch.came};
}
