// What drives the loop's first two moments, laid out for matrix products: by columns, with the
// noise as factors L of its covariance L·Lᵀ.
#pragma once

#include "analysis/linear_loop.h"
#include "base/arena.h"

// Noise that enters the update as L·z, with z of unit variance and AR(1) in time.
typedef struct {
    int first, count; // columns of Forcing.noise
    double correlation;
} Source;

typedef struct {
    int size;
    double copies;
    const double *matrix[TERM_COUNT];
    // size×columns. Copies of a scalar loop are rotated into four columns with the same norms.
    int columns;
    const double *start, *root, *bias[TERM_COUNT]; // start is less the root
    // size×width: each term's additive noise, then each term's relative noise.
    const double *noise;
    int width;
    Source additive[TERM_COUNT], relative[TERM_COUNT];
    bool has_relative;
    bool closed; // no relative noise is also correlated
} Forcing;

Forcing forcing_make(Arena *arena, const LinearLoop *loop);
