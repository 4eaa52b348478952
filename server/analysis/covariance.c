#include "analysis/covariance.h"

#include "analysis/dense.h"

#include <string.h>

// One more than the steps in use, so that the new θ has a slot of its own.
static int64_t slots_for(const LinearLoop *loop) {
    return linear_loop_longest_delay(loop) + 2;
}

double covariance_bytes(const LinearLoop *loop) {
    double side = (double)(slots_for(loop) + loop->term_count) * loop->dimension;
    return side * side * sizeof(double);
}

double covariance_step_cost(const LinearLoop *loop) {
    double size = loop->dimension, columns = (double)(slots_for(loop) + loop->term_count) * size;
    return 50 + loop->term_count * dense_product_cost(size, size, columns) + 4 * size * columns;
}

static int64_t slot_of(const Covariance *covariance, int64_t n) {
    return (n + covariance->slots) % covariance->slots;
}

// Cov(θ[n], what the column holds).
static double *block(const Covariance *covariance, int64_t n, int64_t column) {
    return covariance->blocks + slot_of(covariance, n) * covariance->block_row +
           column * covariance->size * covariance->size;
}

Covariance covariance_make(Arena *arena, const LinearLoop *loop) {
    int size = loop->dimension;
    Covariance covariance = {.loop = loop, .size = size, .slots = slots_for(loop)};
    covariance.block_row = (size_t)(covariance.slots + loop->term_count) * size * size;
    covariance.blocks = arena_doubles(arena, covariance.slots * covariance.block_row);
    covariance.matrix = arena_new(arena, const double *, loop->term_count);
    for (int term = 0; term < loop->term_count; term++)
        covariance.matrix[term] = dense_from_rows(arena, size, loop->terms[term].matrix);
    for (int64_t slot = 0; slot < covariance.slots; slot++)
        for (int i = 0; i < size; i++)
            block(&covariance, slot, slot)[i * size + i] = loop->start_variance;
    return covariance;
}

// Applies the update without its noise to `count` blocks of row n, to give those of row n + 1.
static void propagate(const Covariance *covariance, int64_t n, double alpha, int64_t first,
                      int64_t count) {
    int size = covariance->size;
    double *next = block(covariance, n + 1, first);
    memcpy(next, block(covariance, n, first), (size_t)count * size * size * sizeof *next);
    for (int term = 0; term < covariance->loop->term_count; term++)
        if (covariance->loop->terms[term].matrix && n >= covariance->loop->terms[term].first_step)
            dense_add_product(size, size, (int)count * size, alpha, covariance->matrix[term],
                              block(covariance, n - covariance->loop->terms[term].delay, first),
                              next);
}

static void add_transposed(int size, double scale, const double *source, double *sum) {
    for (int i = 0; i < size; i++)
        for (int j = 0; j < size; j++)
            sum[i * size + j] += scale * source[j * size + i];
}

// Adds the noise's part to Cov(θ[n+1], θ[m]), for the m that the ring holds.
static void add_noise_to_past(const Covariance *covariance, int64_t n, double alpha) {
    for (int term = 0; term < covariance->loop->term_count; term++)
        if (covariance->loop->terms[term].correlation != 0)
            for (int64_t slot = 0; slot < covariance->slots; slot++)
                add_transposed(covariance->size, alpha,
                               block(covariance, slot, covariance->slots + term),
                               block(covariance, n + 1, slot));
}

static void mirror_row(const Covariance *covariance, int64_t n) {
    int size = covariance->size;
    int64_t own = slot_of(covariance, n);
    const double *source = block(covariance, n, 0);
    double *target = block(covariance, 0, own);
    for (int64_t slot = 0; slot < covariance->slots; slot++) {
        for (int i = 0; slot != own && i < size; i++)
            for (int j = 0; j < size; j++)
                target[i * size + j] = source[j * size + i];
        source += size * size;
        target += covariance->block_row;
    }
}

// Adds this step's noise to θ[n+1]'s own covariance, then lets the noise age by a step.
static void absorb_noise(const Covariance *covariance, int64_t n, double alpha, int index,
                         double squared_theta) {
    const LinearTerm *term = &covariance->loop->terms[index];
    int size = covariance->size;
    double *with_noise = block(covariance, n + 1, covariance->slots + index);
    for (int k = 0; term->covariance && k < size * size; k++)
        with_noise[k] += alpha * term->covariance[k];
    for (int k = 0; term->relative_covariance && k < size * size; k++)
        with_noise[k] += alpha * squared_theta * term->relative_covariance[k];
    add_transposed(size, alpha, with_noise, block(covariance, n + 1, slot_of(covariance, n + 1)));
    // White noise is correlated with nothing older, so only the newest block needs clearing.
    for (int64_t age = 0; age < (term->correlation != 0 ? covariance->slots : 1); age++) {
        double *aged = block(covariance, n + 1 - age, covariance->slots + index);
        for (int k = 0; k < size * size; k++)
            aged[k] *= term->correlation;
    }
}

// Rounding would otherwise feed an antisymmetric part, which need not decay.
static void symmetrise(int size, double *matrix) {
    for (int i = 0; i < size; i++)
        for (int j = 0; j < i; j++)
            matrix[i * size + j] = matrix[j * size + i] =
                (matrix[i * size + j] + matrix[j * size + i]) / 2;
}

void covariance_advance(Covariance *covariance, int64_t n, double alpha,
                        const double *squared_theta) {
    propagate(covariance, n, alpha, 0, covariance->slots + covariance->loop->term_count);
    add_noise_to_past(covariance, n, alpha);
    mirror_row(covariance, n + 1);
    propagate(covariance, n, alpha, slot_of(covariance, n + 1), 1);
    for (int term = 0; term < covariance->loop->term_count; term++)
        if (n >= covariance->loop->terms[term].first_step)
            absorb_noise(covariance, n, alpha, term, squared_theta[term]);
    symmetrise(covariance->size, block(covariance, n + 1, slot_of(covariance, n + 1)));
}

double covariance_trace(const Covariance *covariance, int64_t n) {
    const double *own = block(covariance, n, slot_of(covariance, n));
    double trace = 0;
    for (int i = 0; i < covariance->size; i++)
        trace += own[i * covariance->size + i];
    return trace;
}
