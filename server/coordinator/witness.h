// A recent reply of a program, kept to be asked for again: an edited program answers otherwise.
#pragma once

#include "base/archive.h"
#include "base/arena.h"

typedef struct {
    int64_t is_taken, k;
    size_t dimension;
    double *theta, *y, loss;
    double *state; // the evaluator's snapshot from before the request
    int64_t state_size, state_capacity;
} Witness;

Witness witness_open(Arena *arena, size_t dimension, size_t state_capacity);

void witness_archive(Witness *witness, Archive *archive);

// Whether two replies differ by no more than the rounding of a program in single precision.
bool witness_agrees(const double *stored, const double *fresh, size_t count);
