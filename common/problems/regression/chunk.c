#include "regression/chunk.h"

#include "model/lanes.h"

#include <math.h>

// Rows go a strip at a time, which keeps enough sums going to fill the processor.
enum { STRIP_QUADS = 4, STRIP = STRIP_QUADS * QUAD };
#define EACH_QUAD _Pragma("GCC unroll 4") for (size_t q = 0; q < STRIP_QUADS; q++)

void packed_from_forms(const Objective *objective, const double *matrix, double *packed) {
    size_t width = objective->width, p = objective->outputs * width;
    for (size_t a = 0; a < objective->outputs; a++)
        for (size_t b = 0; b <= a; b++) {
            const double *block = matrix + (a * p + b) * width;
            for (size_t i = 0; i < width; i++) {
                for (size_t j = 0; j < i; j++)
                    *packed++ = block[i * p + j] + block[j * p + i];
                *packed++ = block[i * p + i];
            }
        }
}

static size_t either_way(size_t i, size_t j) {
    return triangle_index(max_size(i, j), min_size(i, j));
}

void packed_add_to(const Objective *objective, const double *packed, double factor,
                   double *matrix) {
    size_t width = objective->width;
    for (size_t a = 0; a < objective->outputs; a++)
        for (size_t i = 0; i < width; i++)
            for (size_t b = 0; b < objective->outputs; b++) {
                const double *block = packed + either_way(a, b) * triangle_size(width);
                for (size_t j = 0; j < width; j++)
                    *matrix++ += factor * block[either_way(i, j)];
            }
}

Chunk chunk_open(Arena *arena, Fit *fit, const Rows *rows, const double *theta) {
    return (Chunk){fit,
                   rows,
                   theta,
                   .x = arena_new(arena, ByRow, fit->objective.width),
                   .residuals = (ByRow *)fit->scores,
                   .diagonal = arena_new(arena, ByRow, fit->objective.outputs),
                   .chances = arena_new(arena, ByRow, fit->objective.outputs)};
}

static void write_row(const Rows *rows, size_t row, ByRow *x, size_t place) {
    size_t features = rows->feature_count;
    x[features][place] = 1;
    if (!rows->starts) {
        for (size_t j = 0; j < features; j++)
            x[j][place] = rows->values[row * (features + 1) + j];
        return;
    }
    for (size_t j = 0; j < features; j++)
        x[j][place] = -rows->shift[j];
    for (size_t at = rows->starts[row]; at < rows->starts[row + 1]; at++)
        x[rows->indices[at]][place] += rows->values[at];
}

static void write_curvature(Chunk *chunk, const double *targets, size_t count) {
    const Objective *objective = &chunk->fit->objective;
    for (size_t a = 0; a < objective->outputs; a++)
        for (size_t r = 0; r < count; r++) {
            double residual = chunk->residuals[a][r], miss = fabs(residual);
            if (objective->loss == LOSS_SOFTMAX)
                chunk->diagonal[a][r] = chunk->chances[a][r] = (targets[r] == (double)a) - residual;
            else
                chunk->diagonal[a][r] = objective->loss == LOSS_SQUARED ? 1 : miss * (1 - miss);
        }
}

bool chunk_load(Chunk *chunk, size_t first) {
    const Objective *objective = &chunk->fit->objective;
    if (first >= chunk->rows->count)
        return false;
    fit_residuals(chunk->fit, chunk->rows, chunk->theta, first);
    size_t count = chunk->fit->count;
    chunk->count = (count + STRIP - 1) / STRIP * STRIP;
    for (size_t r = 0; r < count; r++)
        write_row(chunk->rows, first + r, chunk->x, r);
    for (size_t r = count; r < chunk->count; r++) {
        for (size_t j = 0; j < objective->width; j++)
            chunk->x[j][r] = 0;
        for (size_t a = 0; a < objective->outputs; a++)
            chunk->residuals[a][r] = 0;
    }
    write_curvature(chunk, chunk->rows->targets + first, count);
    return true;
}

// Zeros are skipped, which makes a unit vector cheap.
KERNEL_PART void dot_strip(const Chunk *chunk, size_t r, const double *vector, size_t size,
                           Quad *sums) {
    EACH_QUAD sums[q] = (Quad){0};
    for (size_t j = 0; j < size; j++)
        if (vector[j] != 0) {
            EACH_QUAD sums[q] += vector[j] * QUAD_AT(chunk->x[j] + r + q * QUAD);
        }
}

KERNEL void chunk_dot(const Chunk *chunk, const double *vector, double *out) {
    for (size_t r = 0; r < chunk->count; r += STRIP) {
        Quad sums[STRIP_QUADS];
        dot_strip(chunk, r, vector, chunk->fit->objective.width, sums);
        EACH_QUAD QUAD_AT(out + r + q * QUAD) = sums[q];
    }
}

KERNEL void chunk_form(const Chunk *chunk, const double *block, double *out) {
    for (size_t r = 0; r < chunk->count; r += STRIP) {
        Quad sums[STRIP_QUADS], totals[STRIP_QUADS] = {0};
        for (size_t i = 0; i < chunk->fit->objective.width; i++) {
            dot_strip(chunk, r, block + triangle_size(i), i + 1, sums);
            EACH_QUAD totals[q] += sums[q] * QUAD_AT(chunk->x[i] + r + q * QUAD);
        }
        EACH_QUAD QUAD_AT(out + r + q * QUAD) = totals[q];
    }
}

KERNEL void chunk_add_outer(const Chunk *chunk, const double *weights, double *block) {
    size_t count = chunk->count;
    _Alignas(64) ByRow weighted;
    for (size_t i = 0; i < chunk->fit->objective.width; i++) {
        for (size_t r = 0; r < count; r += QUAD)
            QUAD_AT(weighted + r) = QUAD_AT(weights + r) * QUAD_AT(chunk->x[i] + r);
        for (size_t j = 0; j <= i; j++) {
            Quad sums[STRIP_QUADS] = {0};
            for (size_t r = 0; r < count; r += STRIP) {
                EACH_QUAD sums[q] +=
                    QUAD_AT(weighted + r + q * QUAD) * QUAD_AT(chunk->x[j] + r + q * QUAD);
            }
            Quad sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
            *block++ += (sum[0] + sum[1]) + (sum[2] + sum[3]);
        }
    }
}
