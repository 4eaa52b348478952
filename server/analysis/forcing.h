// What drives the loop's first two moments, laid out for matrix products: by columns, with the
// noise as factors L of its covariance L·Lᵀ.
#pragma once

#include "analysis/linear_loop.h"

// Noise that enters the update as L·z, with z of unit variance and AR(1) in time.
typedef struct {
    const LinearTerm *term;
    int first, count; // columns of Forcing.noise
    bool is_relative;
} Source;

typedef struct {
    // Merged, and with its vectors in the form below.
    LinearLoop loop;
    // Vectors are p×columns. Copies of a scalar loop are rotated into a few with the same norms.
    int columns;
    const double *start, *root; // start is less the root
    const double *noise_origin; // relative noise grows with |e + this|²
    const double *noise;        // p×width
    int width;
    Source *sources;
    int source_count;
    bool has_additive, has_relative, has_bias;
    bool closed; // no relative noise is also correlated
} Forcing;

Forcing forcing_make(Arena *arena, const LinearLoop *loop);
