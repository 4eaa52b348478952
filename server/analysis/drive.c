#include "analysis/drive.h"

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

static void add_vectors(Arena *arena, const LinearLoop *loop, Drive *drive) {
    size_t length = (size_t)loop->dimension * (size_t)loop->copies;
    double *vectors[VECTOR_COUNT] = {
        [START] = sum_of(arena, length, loop->start, -1, loop->root),
        [ROOT] = sum_of(arena, length, loop->relative_to_error ? NULL : loop->root, 1, NULL),
        [BIAS] = sum_of(arena, length, loop->terms[0].bias, 1, NULL),
        [BIAS + 1] = sum_of(arena, length, loop->terms[1].bias, 1, NULL),
    };
    drive->columns = loop->copies > VECTOR_COUNT ? VECTOR_COUNT : (int)loop->copies;
    if (loop->copies > VECTOR_COUNT)
        rotate_copies(length, vectors);
    drive->start = vectors[START];
    drive->root = vectors[ROOT];
    for (int i = 0; i < TERM_COUNT; i++)
        drive->bias[i] = vectors[BIAS + i];
}

static Source add_source(Drive *drive, double *noise, const double *covariance,
                         double correlation) {
    int count =
        dense_factor_covariance(drive->size, covariance, noise + drive->width * drive->size);
    Source source = {drive->width, count, correlation};
    drive->width += count;
    return source;
}

static void add_noise(Arena *arena, const LinearLoop *loop, Drive *drive) {
    size_t entries = (size_t)drive->size * drive->size;
    const LinearTerm *held = &loop->terms[TERM_HELD], *varied = &loop->terms[TERM_VARIED];
    double *noise = arena_doubles(arena, 2 * TERM_COUNT * entries);
    drive->noise = noise;
    if (held->correlation == varied->correlation && held->first_step == varied->first_step) {
        const double *both = sum_of(arena, entries, held->covariance, 1, varied->covariance);
        drive->additive[0] = add_source(drive, noise, both, held->correlation);
    } else {
        drive->additive[0] = add_source(drive, noise, held->covariance, held->correlation);
        drive->additive[1] = add_source(drive, noise, varied->covariance, varied->correlation);
    }
    for (int i = 0; i < TERM_COUNT; i++) {
        drive->relative[i] = add_source(drive, noise, loop->terms[i].relative_covariance, 0);
        drive->has_relative |= drive->relative[i].count > 0;
    }
}

Drive drive_make(Arena *arena, const LinearLoop *loop) {
    Drive drive = {.size = loop->dimension, .copies = (double)loop->copies, .closed = true};
    for (int i = 0; i < TERM_COUNT; i++) {
        const LinearTerm *term = &loop->terms[i];
        drive.matrix[i] = dense_from_rows(arena, drive.size, term->matrix);
        drive.closed &= !term->relative_covariance || term->correlation == 0;
    }
    add_vectors(arena, loop, &drive);
    add_noise(arena, loop, &drive);
    return drive;
}
