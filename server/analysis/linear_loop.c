#include "analysis/linear_loop.h"

#include "base/numbers.h"

int64_t linear_loop_longest_delay(const LinearLoop *loop) {
    int64_t longest = 0;
    for (int i = 0; i < loop->term_count; i++)
        longest = max_i64(longest, loop->terms[i].delay);
    return longest;
}

// `*sum` is NULL, or was made here.
static void accumulate(Arena *arena, const double **sum, const double *part, size_t count) {
    if (!part)
        return;
    double *total = *sum ? (double *)*sum : arena_doubles(arena, count);
    for (size_t k = 0; k < count; k++)
        total[k] += part[k];
    *sum = total;
}

static bool is_forced_alike(const LinearTerm *one, const LinearTerm *other) {
    return one->first_step == other->first_step && one->correlation == other->correlation;
}

LinearLoop linear_loop_merged(Arena *arena, const LinearLoop *loop) {
    size_t size = (size_t)loop->dimension;
    LinearLoop merged = *loop;
    merged.terms = arena_new(arena, LinearTerm, loop->term_count);
    merged.term_count = 0;
    for (const LinearTerm *term = loop->terms; term < loop->terms + loop->term_count; term++) {
        LinearTerm *same = merged.terms, *end = merged.terms + merged.term_count;
        while (same < end && !(same->delay == term->delay && is_forced_alike(same, term)))
            same++;
        if (same == end)
            merged.terms[merged.term_count++] = (LinearTerm){.delay = term->delay,
                                                             .first_step = term->first_step,
                                                             .correlation = term->correlation};
        accumulate(arena, &same->matrix, term->matrix, size * size);
        accumulate(arena, &same->relative_covariance, term->relative_covariance, size * size);
        // What does not depend on θ is the same at any delay.
        LinearTerm *alike = merged.terms;
        while (!is_forced_alike(alike, term))
            alike++;
        accumulate(arena, &alike->covariance, term->covariance, size * size);
        accumulate(arena, &alike->bias, term->bias, size * (size_t)loop->copies);
    }
    return merged;
}
