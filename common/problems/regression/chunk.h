// A chunk of rows written out side by side, for second-order work. A row x has the residuals r, and
// its loss has the Hessian C (x) x x', a Kronecker product with C = diag(diagonal) - chances
// chances'.
//
// A matrix is [outputs][outputs] blocks of [width][width]. Where it and each of its blocks is
// symmetric, as those products are, it is *packed*: the lower triangle of the blocks' lower
// triangles.
#pragma once

#include "regression/fit.h"

typedef double ByRow[FIT_CHUNK];

typedef struct {
    Fit *fit;
    const Rows *rows;
    const double *theta;
    size_t count; // of rows, made up to whole vectors with rows whose x is 0
    ByRow *x;     // [width]
    ByRow *residuals, *diagonal, *chances; // [outputs]
} Chunk;

// Where (i, j) lies in a lower triangle, for j <= i.
static inline size_t triangle_index(size_t i, size_t j) {
    return i * (i + 1) / 2 + j;
}

static inline size_t triangle_size(size_t side) {
    return triangle_index(side, 0);
}

static inline size_t packed_size(const Objective *objective) {
    return triangle_size(objective->outputs) * triangle_size(objective->width);
}

// Packs a symmetric matrix so that each block keeps its quadratic form.
void packed_from_forms(const Objective *objective, const double *matrix, double *packed);

// matrix += factor * packed
void packed_add_to(const Objective *objective, const double *packed, double factor, double *matrix);

Chunk chunk_open(Arena *arena, Fit *fit, const Rows *rows, const double *theta);

// Takes the rows from `first` on, which goes from 0 in steps of FIT_CHUNK. False past the last.
bool chunk_load(Chunk *chunk, size_t first);

// Each row's x' vector.
void chunk_dot(const Chunk *chunk, const double *vector, double *out);

// Each row's x' block x, for one block of packed_from_forms.
void chunk_form(const Chunk *chunk, const double *block, double *out);

// Adds the sum over rows of weight * x x' to one packed block.
void chunk_add_outer(const Chunk *chunk, const double *weights, double *block);
