#include "analysis/forcing.h"

#include "analysis/dense.h"

#include <string.h>

static double *difference(Arena *arena, size_t count, const double *first, const double *second) {
    double *result = arena_doubles(arena, count);
    for (size_t k = 0; k < count; k++)
        result[k] = (first ? first[k] : 0) - (second ? second[k] : 0);
    return result;
}

// Gram–Schmidt: each vector's first entries become its coordinates in a basis of their span.
static void rotate_copies(Arena *arena, size_t length, double **vectors, size_t count) {
    double *coordinates = arena_doubles(arena, count * count);
    for (size_t i = 0; i < count; i++) {
        double norm = coordinates[i * count + i] = sqrt(sum_of_squares(vectors[i], length));
        for (size_t later = i + 1; norm > 0 && later < count; later++) {
            double along = 0;
            for (size_t k = 0; k < length; k++)
                along += vectors[i][k] * vectors[later][k];
            coordinates[later * count + i] = along / norm;
            for (size_t k = 0; k < length; k++)
                vectors[later][k] -= along / (norm * norm) * vectors[i][k];
        }
        memcpy(vectors[i], coordinates + i * count, count * sizeof *coordinates);
    }
}

static void add_vectors(Arena *arena, Forcing *forcing) {
    LinearLoop *loop = &forcing->loop;
    size_t length = (size_t)loop->dimension * (size_t)loop->copies;
    double **vectors = arena_new(arena, double *, 2 + loop->term_count);
    int count = 0;
    forcing->start = vectors[count++] = difference(arena, length, loop->start, loop->root);
    forcing->root = vectors[count++] = difference(arena, length, loop->root, NULL);
    for (LinearTerm *term = loop->terms; term < loop->terms + loop->term_count; term++)
        if (term->bias && sum_of_squares(term->bias, length) != 0)
            term->bias = vectors[count++] = difference(arena, length, term->bias, NULL);
        else
            term->bias = NULL;
    forcing->has_bias = count > 2;
    forcing->columns = loop->copies > count ? count : (int)loop->copies;
    if (loop->copies > count)
        rotate_copies(arena, length, vectors, count);
    forcing->noise_origin = loop->relative_to_error
                                ? arena_doubles(arena, (size_t)loop->dimension * forcing->columns)
                                : forcing->root;
}

// False if it is zero.
static bool add_source(Forcing *forcing, double *noise, const LinearTerm *term, bool is_relative) {
    size_t size = (size_t)forcing->loop.dimension;
    int count = dense_factor_covariance((int)size,
                                        is_relative ? term->relative_covariance : term->covariance,
                                        noise + forcing->width * size);
    if (count > 0)
        forcing->sources[forcing->source_count++] =
            (Source){term, forcing->width, count, is_relative};
    forcing->width += count;
    return count > 0;
}

Forcing forcing_make(Arena *arena, const LinearLoop *loop) {
    Forcing forcing = {.loop = linear_loop_merged(arena, loop), .closed = true};
    add_vectors(arena, &forcing);
    size_t most = 2 * (size_t)forcing.loop.term_count;
    double *noise = arena_doubles(arena, most * loop->dimension * loop->dimension);
    forcing.noise = noise;
    forcing.sources = arena_new(arena, Source, most);
    for (int i = 0; i < forcing.loop.term_count; i++) {
        const LinearTerm *term = &forcing.loop.terms[i];
        forcing.has_additive |= add_source(&forcing, noise, term, false);
        forcing.has_relative |= add_source(&forcing, noise, term, true);
        forcing.closed &= !term->relative_covariance || term->correlation == 0;
    }
    return forcing;
}
