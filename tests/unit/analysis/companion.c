#include "companion.h"

#include "analysis/dense.h"

#include <string.h>

static int order_of(const LinearLoop *loop) {
    return loop->dimension * (int)(linear_loop_longest_delay(loop) + 1);
}

// By columns, with the terms that have begun by `step`.
static double *companion_at(Arena *arena, const LinearLoop *loop, int64_t step) {
    int p = loop->dimension, order = order_of(loop);
    double *matrix = arena_doubles(arena, (size_t)order * order);
    for (int row = 0; row < order; row++)
        matrix[(row < p ? row : row - p) * order + row] = 1;
    for (const LinearTerm *term = loop->terms; term < loop->terms + loop->term_count; term++)
        for (int k = 0; term->matrix && step >= term->first_step && k < p * p; k++)
            matrix[(term->delay * p + k % p) * order + k / p] += loop->alpha * term->matrix[k];
    return matrix;
}

double companion_radius(const LinearLoop *loop) {
    Arena arena = {0};
    int order = order_of(loop);
    const double *real = companion_at(&arena, loop, INT64_MAX);
    Complex *matrix = arena_new(&arena, Complex, (size_t)order * order);
    Complex *eigenvalues = arena_new(&arena, Complex, order);
    for (int k = 0; k < order * order; k++)
        matrix[k] = real[k];
    Solver solver = solver_make(&arena, order);
    bool solved = solver_eigenvalues(&solver, matrix, eigenvalues);
    double radius = 0;
    for (int i = 0; i < order; i++)
        radius = fmax(radius, cabs(eigenvalues[i]));
    arena_free(&arena);
    return solved ? radius : NAN;
}

// E|θ|² at the step that is `back` before the latest.
static double square_at(const LinearLoop *loop, int64_t back, const double *mean,
                        const double *covariance) {
    double sum = 0;
    for (int64_t k = back * loop->dimension; k < (back + 1) * loop->dimension; k++)
        sum += mean[k] * mean[k] + covariance[k * order_of(loop) + k];
    return sum;
}

// mean ← C·mean + α·bias and covariance ← C·covariance·Cᵀ + α²·noise
static void advance(const LinearLoop *loop, int64_t step, double *mean, double *covariance) {
    Arena arena = {0};
    int p = loop->dimension, order = order_of(loop);
    size_t entries = (size_t)order * order;
    const double *matrix = companion_at(&arena, loop, step);
    const double *before = arena_copy(&arena, mean, order * sizeof *mean);
    const double *spread = arena_copy(&arena, covariance, entries * sizeof *covariance);
    double *half = arena_doubles(&arena, entries);
    dense_add_product(order, order, order, 1, matrix, covariance, half);
    memset(mean, 0, order * sizeof *mean);
    memset(covariance, 0, entries * sizeof *covariance);
    dense_add_product(order, order, 1, 1, matrix, before, mean);
    dense_add_product(order, order, order, 1, half, dense_from_rows(&arena, order, matrix),
                      covariance);
    for (const LinearTerm *term = loop->terms; term < loop->terms + loop->term_count; term++) {
        if (step < term->first_step)
            continue;
        for (int k = 0; term->bias && k < p; k++)
            mean[k] += loop->alpha * term->bias[k];
        for (int k = 0; term->covariance && k < p * p; k++)
            covariance[k / p * order + k % p] += loop->alpha * loop->alpha * term->covariance[k];
        double size = loop->alpha * loop->alpha * square_at(loop, term->delay, before, spread);
        for (int k = 0; term->relative_covariance && k < p * p; k++)
            covariance[k / p * order + k % p] += size * term->relative_covariance[k];
    }
    arena_free(&arena);
}

double companion_mean_square(const LinearLoop *loop) {
    Arena arena = {0};
    int order = order_of(loop);
    double *mean = arena_doubles(&arena, order), sum = 0;
    double *covariance = arena_doubles(&arena, (size_t)order * order);
    for (int k = 0; k < order; k++)
        mean[k] = loop->start[k % loop->dimension];
    int64_t half = loop->steps / 2;
    for (int64_t step = 0; step < loop->steps; step++) {
        advance(loop, step, mean, covariance);
        sum += step >= half ? square_at(loop, 0, mean, covariance) : 0;
    }
    arena_free(&arena);
    return sum / (double)(loop->steps - half);
}
