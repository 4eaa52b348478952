// The loop's right-hand side Σ_i (B_i·x[t − delay_i] + bias_i), over a ring of the latest states.
// A state is a matrix by columns, so that one product moves many vectors.
#pragma once

#include "analysis/dense.h"
#include "analysis/linear_loop.h"

typedef struct {
    const double *matrix; // by columns
    const double *bias;   // or NULL
    int64_t delay, first_step;
} RecurrenceTerm;

typedef struct {
    int size, width;  // a state's rows and columns
    int biased_width; // the columns that bias drives, which come first
    int term_count;
    RecurrenceTerm *terms;
    int64_t slots; // more than the longest delay
    int64_t now;   // the slot of the present state
    double *ring;
} Recurrence;

// With no ring yet, and the loop's delays.
Recurrence recurrence_make(Arena *arena, const LinearLoop *loop, int biased_width, int width);

double recurrence_bytes(const Recurrence *recurrence, double slots);
double recurrence_cost(const Recurrence *recurrence); // of one recurrence_add
void recurrence_allocate(Arena *arena, Recurrence *recurrence, int64_t slots);

static inline int64_t recurrence_slot(const Recurrence *recurrence, int64_t offset) {
    int64_t slot = recurrence->now + offset, slots = recurrence->slots;
    return slot < 0 ? slot + slots : slot < slots ? slot : slot - slots;
}

// The state `offset` after the present, where |offset| ≤ slots.
static inline double *recurrence_state(const Recurrence *recurrence, int64_t offset) {
    size_t entries = (size_t)recurrence->size * recurrence->width;
    return recurrence->ring + recurrence_slot(recurrence, offset) * entries;
}

static inline void recurrence_advance(Recurrence *recurrence, int64_t offset) {
    recurrence->now = recurrence_slot(recurrence, offset);
}

// sum += scale · the right-hand side at `offset` after the present, of the terms begun by `step`.
static inline void recurrence_add(const Recurrence *recurrence, int64_t step, int64_t offset,
                                  double scale, double *sum) {
    int size = recurrence->size;
    for (int i = 0; i < recurrence->term_count; i++) {
        const RecurrenceTerm *term = &recurrence->terms[i];
        if (step < term->first_step)
            continue;
        dense_add_product(size, size, recurrence->width, scale, term->matrix,
                          recurrence_state(recurrence, offset - term->delay), sum);
        for (int k = 0; term->bias && k < size * recurrence->biased_width; k++)
            sum[k] += scale * term->bias[k];
    }
}
