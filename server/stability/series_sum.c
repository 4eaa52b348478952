#include "stability/series_sum.h"

#include "formula/weight.h"

#include <string.h>

struct SeriesSum {
    const Delays *delays;
    const LinearGroup *group;
    const double *weights; // [span]
    size_t span, entries;
    size_t *places; // [copy], in its series
    Pick *picks;    // [copy]
    int64_t *uses;  // [span]
    double *sums;   // [span][entries], if the copies differ
};

SeriesSum *series_sum_open(Arena *arena, const Delays *delays, const LinearGroup *group) {
    int64_t longest = delays_longest(delays, group->first);
    size_t span = (size_t)longest + 1,
           entries = group->jacobians ? group->gain.size * group->gain.size : 0;
    SeriesSum sum = {delays,
                     group,
                     weight_table(arena, group->plan->weight, 0, longest),
                     span,
                     entries,
                     arena_new(arena, size_t, group->count),
                     arena_new(arena, Pick, group->count),
                     arena_new(arena, int64_t, span),
                     arena_doubles(arena, span * entries)};
    return arena_copy(arena, &sum, sizeof sum);
}

static const PickChange *change_at(const PickSeries *series, int64_t n) {
    size_t low = 0;
    for (size_t high = series->count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(series->changes[middle].n <= n ? &low : &high) = middle;
    }
    return &series->changes[low];
}

double series_sum_taps(const Delays *delays, const LinearGroup *group) {
    enum { SAMPLES = 8 };
    Arena scratch = {0};
    int *seen = arena_new(&scratch, int, (size_t)delays_longest(delays, group->first) + 1),
        taps = 0;
    for (int sample = 1; sample <= SAMPLES; sample++)
        for (size_t i = group->first; i < group->first + group->count; i++) {
            const PickChange *change = change_at(
                &delays->series[i], delays->from + sample * delays->period / (SAMPLES + 1));
            for (int32_t j = 0; j < change->pick.count; j++) {
                int32_t delay = pick_delay(change->pick, j);
                taps += seen[delay] != sample;
                seen[delay] = sample;
            }
        }
    arena_free(&scratch);
    return (double)taps / SAMPLES;
}

// A sum starts afresh whenever no copy is in it, so that rounding cannot pile up.
static void count_pick(SeriesSum *sum, size_t copy, Pick pick, int sign) {
    for (int32_t j = 0; j < pick.count; j++) {
        size_t delay = (size_t)pick_delay(pick, j);
        double *restrict entries = sum->sums + delay * sum->entries;
        if (sum->uses[delay] == 0)
            memset(entries, 0, sum->entries * sizeof *entries);
        sum->uses[delay] += sign;
        for (size_t k = 0; k < sum->entries; k++)
            entries[k] += sign * sum->group->jacobians[copy].columns[k];
    }
}

void series_sum_step(SeriesSum *sum, int64_t n) {
    for (size_t copy = 0; copy < sum->group->count; copy++) {
        Pick pick = delays_repeat(sum->delays, sum->group->first + copy, n, &sum->places[copy]);
        if (pick_repeats(pick, sum->picks[copy]))
            continue;
        count_pick(sum, copy, sum->picks[copy], -1);
        count_pick(sum, copy, sum->picks[copy] = pick, 1);
    }
}

void series_sum_apply(const SeriesSum *sum, const Ring *errors, size_t lanes, double *work,
                      double *replies) {
    const LinearGroup *group = sum->group;
    double *total = memset(sum->entries ? replies : work, 0, errors->width * sizeof *work);
    for (size_t delay = 0; delay < sum->span; delay++) {
        Matrix tap = {group->gain.size, (double)sum->uses[delay] / (double)group->count,
                      sum->entries ? sum->sums + delay * sum->entries : NULL};
        if (sum->uses[delay])
            matrix_apply(&tap, sum->weights[delay], ring_back(errors, (int64_t)delay), total, total,
                         lanes);
    }
    if (!sum->entries)
        matrix_apply(&group->jacobian, 1, total, NULL, replies, lanes);
}
