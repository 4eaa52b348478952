#include "analysis/recurrence.h"

Recurrence recurrence_make(Arena *arena, const LinearLoop *loop, int biased_width, int width) {
    RecurrenceTerm *terms = arena_new(arena, RecurrenceTerm, loop->term_count);
    for (int i = 0; i < loop->term_count; i++) {
        const LinearTerm *term = &loop->terms[i];
        terms[i] = (RecurrenceTerm){dense_from_rows(arena, loop->dimension, term->matrix),
                                    term->bias, term->delay, term->first_step};
    }
    return (Recurrence){.size = loop->dimension,
                        .width = width,
                        .biased_width = biased_width,
                        .term_count = loop->term_count,
                        .terms = terms};
}

double recurrence_bytes(const Recurrence *recurrence, double slots) {
    return slots * recurrence->size * recurrence->width * sizeof(double);
}

double recurrence_cost(const Recurrence *recurrence) {
    double size = recurrence->size;
    return recurrence->term_count * (10 + dense_product_cost(size, size, recurrence->width));
}

void recurrence_allocate(Arena *arena, Recurrence *recurrence, int64_t slots) {
    recurrence->slots = slots;
    recurrence->ring = arena_doubles(arena, (size_t)slots * recurrence->size * recurrence->width);
}
