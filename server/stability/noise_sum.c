#include "stability/noise_sum.h"

#include "analysis/dense.h"
#include "analysis/effort.h"

#include <string.h>

// What it takes to keep one copy's noise, for each dimension, and to call it, beyond its own cost.
static const double BYTES_PER_DIMENSION = 4096, CALL_COST = 2000;
static const double MAX_TABLE_COST = 2e9;

typedef struct {
    size_t p, count;
    double factor;
    ReplyNoise *parts;
    double *work; // [p][p]

    // In place of the parts: their sum's output for each entry of `first`, and then of the lower
    // triangle of `second`.
    double *table;
} Sum;

static void add_scaled(double factor, const double *from, size_t count, double *sum) {
    for (size_t k = 0; from && k < count; k++)
        sum[k] += factor * from[k];
}

static void add_parts(void *context, const double *second, const double *first, double *out) {
    const Sum *sum = context;
    memset(sum->work, 0, sum->p * sum->p * sizeof *out);
    for (const ReplyNoise *part = sum->parts; part < sum->parts + sum->count; part++)
        part->add_scatter(part->context, second, first, sum->work);
    add_scaled(sum->factor, sum->work, sum->p * sum->p, out);
}

static void add_from_table(void *context, const double *second, const double *first, double *out) {
    const Sum *sum = context;
    size_t p = sum->p, entries = p * p;
    const double *row = sum->table + p * entries;
    for (size_t j = 0; j < p; j++) {
        add_scaled(first ? first[j] : 0, sum->table + j * entries, entries, out);
        for (size_t i = j; i < p; i++, row += entries)
            add_scaled(second[j * p + i], row, entries, out);
    }
}

static void add_to_table(const Sum *sum, const ReplyNoise *part, double *first) {
    size_t p = sum->p, entries = p * p;
    double *row = sum->table + p * entries, *second = sum->work;
    for (size_t j = 0; j < p; j++) {
        first[j] = 1;
        part->add_scatter(part->context, second, first, sum->table + j * entries);
        first[j] = 0;
        for (size_t i = j; i < p; i++, row += entries) {
            second[j * p + i] = second[i * p + j] = 1;
            part->add_scatter(part->context, second, NULL, row);
            second[j * p + i] = second[i * p + j] = 0;
        }
    }
}

static ReplyNoise sum_alike(Arena *arena, ReplyNoise one, size_t p, size_t count) {
    ReplyNoise noise = one;
    noise.covariance = dense_scaled(arena, (double)count, one.covariance, p * p);
    if (one.add_scatter) {
        Sum sum = {
            p,   1, (double)count, arena_copy(arena, &one, sizeof one), arena_doubles(arena, p * p),
            NULL};
        noise.add_scatter = add_parts;
        noise.context = arena_copy(arena, &sum, sizeof sum);
    }
    return noise;
}

// Only a regression's copies differ, and their noise is white. A table makes its cost the same for
// any count.
static ReplyNoise sum_unlike(Arena *arena, MeanField *mean_field, const EvaluatorPlan *plans,
                             size_t count, const double *theta, ReplyNoise one) {
    size_t p = mean_field->problem->dimension, inputs = p * (p + 3) / 2;
    double each = (double)count * (one.cost + CALL_COST), entries = (double)(inputs * p * p);
    bool tabulates = count > inputs && each * (double)inputs <= MAX_TABLE_COST;
    if (!tabulates &&
        (double)(count * p) * (BYTES_PER_DIMENSION + 16 * (double)p) > MAX_ANALYSIS_BYTES / 2) {
        ReplyNoise noise = reply_noise_coloured(true, "too many copies have rows of their own");
        noise.reply_cost = one.reply_cost;
        return noise;
    }
    Sum *sum = arena_new(arena, Sum, 1);
    *sum = (Sum){p,
                 0,
                 1,
                 arena_new(arena, ReplyNoise, tabulates ? 0 : count),
                 arena_doubles(arena, p * p),
                 arena_doubles(arena, tabulates ? inputs * p * p : 0)};
    double *covariance = arena_doubles(arena, p * p), *first = arena_doubles(arena, p);
    ReplyNoise noise = {.covariance = covariance, .context = sum, .cost = tabulates ? entries : 0};
    for (size_t copy = 0; copy < count; copy++) {
        Arena scratch = {0};
        ReplyNoise part =
            mean_field_noise(mean_field, &plans[copy].model, theta, tabulates ? &scratch : arena);
        add_scaled(1, part.covariance, p * p, covariance);
        noise.multiplies |= part.multiplies;
        noise.reply_cost = fmax(noise.reply_cost, part.reply_cost);
        if (part.add_scatter && tabulates) {
            add_to_table(sum, &part, first);
        } else if (part.add_scatter) {
            sum->parts[sum->count++] = part;
            noise.cost += part.cost + CALL_COST;
        }
        arena_free(&scratch);
    }
    noise.add_scatter = tabulates ? add_from_table : add_parts;
    return noise.multiplies ? noise : (ReplyNoise){0};
}

ReplyNoise noise_sum(Arena *arena, MeanField *mean_field, const EvaluatorPlan *plans, size_t count,
                     const double *theta) {
    ReplyNoise one = mean_field_noise(mean_field, &plans->model, theta, arena);
    return count == 1            ? one
           : plans->model.shares ? sum_unlike(arena, mean_field, plans, count, theta, one)
                                 : sum_alike(arena, one, mean_field->problem->dimension, count);
}
