#include "analysis/forcing.h"

#include "analysis/dense.h"

#include <string.h>

enum { START, ROOT, BIAS, VECTOR_COUNT = BIAS + TERM_COUNT };

static double *sum_of(Arena *arena, size_t count, const double *first, double sign,
                      const double *second) {
    double *sum = arena_doubles(arena, count);
    for (size_t k = 0; k < count; k++)
        sum[k] = (first ? first[k] : 0) + (second ? sign * second[k] : 0);
    return sum;
}

// Gram–Schmidt: each vector's first entries become its coordinates in a basis of their span.
static void rotate_copies(size_t length, double *vectors[VECTOR_COUNT]) {
    double coordinates[VECTOR_COUNT][VECTOR_COUNT] = {{0}};
    for (int i = 0; i < VECTOR_COUNT; i++) {
        double norm = coordinates[i][i] = sqrt(sum_of_squares(vectors[i], length));
        for (int later = i + 1; norm > 0 && later < VECTOR_COUNT; later++) {
            double along = 0;
            for (size_t k = 0; k < length; k++)
                along += vectors[i][k] * vectors[later][k];
            coordinates[later][i] = along / norm;
            for (size_t k = 0; k < length; k++)
                vectors[later][k] -= along / (norm * norm) * vectors[i][k];
        }
    }
    for (int i = 0; i < VECTOR_COUNT; i++)
        memcpy(vectors[i], coordinates[i], sizeof coordinates[i]);
}

static void add_vectors(Arena *arena, const LinearLoop *loop, Forcing *forcing) {
    size_t length = (size_t)loop->dimension * (size_t)loop->copies;
    double *vectors[VECTOR_COUNT] = {
        [START] = sum_of(arena, length, loop->start, -1, loop->root),
        [ROOT] = sum_of(arena, length, loop->relative_to_error ? NULL : loop->root, 1, NULL),
        [BIAS] = sum_of(arena, length, loop->terms[0].bias, 1, NULL),
        [BIAS + 1] = sum_of(arena, length, loop->terms[1].bias, 1, NULL),
    };
    forcing->columns = loop->copies > VECTOR_COUNT ? VECTOR_COUNT : (int)loop->copies;
    if (loop->copies > VECTOR_COUNT)
        rotate_copies(length, vectors);
    forcing->start = vectors[START];
    forcing->root = vectors[ROOT];
    for (int i = 0; i < TERM_COUNT; i++)
        forcing->bias[i] = vectors[BIAS + i];
}

static Source add_source(Forcing *forcing, double *noise, const double *covariance,
                         double correlation) {
    int count =
        dense_factor_covariance(forcing->size, covariance, noise + forcing->width * forcing->size);
    Source source = {forcing->width, count, correlation};
    forcing->width += count;
    return source;
}

static void add_noise(Arena *arena, const LinearLoop *loop, Forcing *forcing) {
    size_t entries = (size_t)forcing->size * forcing->size;
    const LinearTerm *held = &loop->terms[TERM_HELD], *varied = &loop->terms[TERM_VARIED];
    double *noise = arena_doubles(arena, 2 * TERM_COUNT * entries);
    forcing->noise = noise;
    if (held->correlation == varied->correlation && held->first_step == varied->first_step) {
        const double *both = sum_of(arena, entries, held->covariance, 1, varied->covariance);
        forcing->additive[0] = add_source(forcing, noise, both, held->correlation);
    } else {
        forcing->additive[0] = add_source(forcing, noise, held->covariance, held->correlation);
        forcing->additive[1] = add_source(forcing, noise, varied->covariance, varied->correlation);
    }
    for (int i = 0; i < TERM_COUNT; i++) {
        forcing->relative[i] = add_source(forcing, noise, loop->terms[i].relative_covariance, 0);
        forcing->has_relative |= forcing->relative[i].count > 0;
    }
}

Forcing forcing_make(Arena *arena, const LinearLoop *loop) {
    Forcing forcing = {.size = loop->dimension, .copies = (double)loop->copies, .closed = true};
    for (int i = 0; i < TERM_COUNT; i++) {
        const LinearTerm *term = &loop->terms[i];
        forcing.matrix[i] = dense_from_rows(arena, forcing.size, term->matrix);
        forcing.closed &= !term->relative_covariance || term->correlation == 0;
    }
    add_vectors(arena, loop, &forcing);
    add_noise(arena, loop, &forcing);
    return forcing;
}
