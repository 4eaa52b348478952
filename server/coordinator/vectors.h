// The thetas and replies that are in flight. Each stays where it is while anything holds it, so a
// link or a checkpoint can read it with no copy. Memory follows the most that were held at once.
#pragma once

#include "base/arena.h"

#include <stdint.h>

// It stands just before a vector's numbers.
typedef struct VectorHead {
    struct VectorHead *made_before, *next_free;
    int64_t holders;
    bool is_pinned;
} VectorHead;

// Start one with its arena and width, and the rest zero.
typedef struct {
    Arena *arena;
    size_t width;
    VectorHead *last_made, *free;
    size_t bytes;
    bool are_pinned;
} Vectors;

// With one holder, and any content.
double *vectors_take(Vectors *vectors);

// Holds all that are now in use, until vectors_unpin.
void vectors_pin(Vectors *vectors);
void vectors_unpin(Vectors *vectors);

static inline double *vectors_hold(double *vector) {
    ((VectorHead *)vector)[-1].holders++;
    return vector;
}

// NULL does nothing.
static inline void vectors_release(Vectors *vectors, double *vector) {
    VectorHead *head = vector ? (VectorHead *)vector - 1 : NULL;
    if (head && !--head->holders) {
        head->next_free = vectors->free;
        vectors->free = head;
    }
}
