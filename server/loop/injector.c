#include "loop/injector.h"

#include <math.h>

enum { TABLE_SIZE = 1 << TABLE_BITS, CUT_OFF = 4, REPEAT_BITS = 32 - JITTER_BITS };

// Newton's method from `guess`, the quantile next to it.
static double normal_quantile(double probability, double guess) {
    for (double change = 1; fabs(change) > 1e-9; guess -= change)
        change =
            (erfc(-guess * M_SQRT1_2) / 2 - probability) * sqrt(2 * M_PI) * exp(guess * guess / 2);
    return guess;
}

// iproute2's tables: Pareto with shape 3, and one part normal to three parts of that.
static double deviate(JitterShape shape, double probability, double normal) {
    double pareto = fmin((1 / cbrt(1 - probability) - 1.5) * 4 / 3, CUT_OFF);
    return shape == JITTER_NORMAL   ? normal
           : shape == JITTER_PARETO ? pareto
                                    : (normal + 3 * pareto) / 4;
}

const Nanoseconds *injector_table(Arena *arena, const Latency *latency) {
    if (!latency->jitter || latency->distribution == JITTER_UNIFORM)
        return NULL;
    Nanoseconds *table = arena_new(arena, Nanoseconds, TABLE_SIZE);
    double normal = -3.5;
    for (int i = 0; i < TABLE_SIZE; i++) {
        double probability = (i + 0.5) / TABLE_SIZE;
        normal = normal_quantile(probability, normal);
        table[i] =
            llround((double)latency->jitter * deviate(latency->distribution, probability, normal));
    }
    return table;
}

const Nanoseconds *const *injector_tables(Arena *arena, const Scenario *scenario) {
    const Nanoseconds **tables = arena_new(arena, const Nanoseconds *, scenario->evaluator_count);
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        const EvaluatorPlan *plan = &scenario->evaluators[i];
        tables[i] = plan->model.copy ? tables[i - 1] : injector_table(arena, &plan->latency);
    }
    return tables;
}

Injector injector_open(Arena *arena, const EvaluatorPlan *plan, const Nanoseconds *table,
                       Paths paths) {
    RandomStream stream = {paths, plan->model.stream, RANDOM_LATENCY, RANDOM_UNIFORM};
    Injector injector = {.latency = plan->latency.is_real ? (Latency){0} : plan->latency,
                         .table = table,
                         .first_request = delay_first_request(&plan->delay),
                         .random = random_open(arena, stream, 1),
                         .quantiles = arena_new(arena, int64_t, paths.lanes),
                         .offsets = arena_new(arena, size_t, paths.lanes)};
    const double *uniform = random_draw(&injector.random, 0);
    for (size_t lane = paths.first ? 0 : 1; lane < paths.lanes; lane++)
        injector.offsets[lane] = plan->latency.starts_in_turn
                                     ? paths.first + lane
                                     : (size_t)(uniform[lane] * (double)plan->latency.trace_length);
    return injector;
}

// It never falls as the quantile rises.
static inline Nanoseconds latency_at(const Latency *latency, const Nanoseconds *table,
                                     int64_t quantile) {
    Nanoseconds jitter =
        table ? table[quantile >> (JITTER_BITS - TABLE_BITS)]
              : (latency->jitter * (2 * quantile + 1) >> JITTER_BITS) - latency->jitter;
    return max_i64(0, latency->delay + jitter);
}

// One draw's high bits pick the quantile, and its low bits decide whether to repeat the last.
static void draw_jitter(Injector *injector, int64_t k, size_t lanes, Nanoseconds *restrict added) {
    const Latency latency = injector->latency;
    const Nanoseconds *table = injector->table;
    const double *uniform = random_draw(&injector->random, k);
    int64_t *quantiles = injector->quantiles;
    int64_t repeat =
        k == injector->first_request ? 0 : (int64_t)(latency.correlation * (1 << REPEAT_BITS));
    for (size_t lane = 0; lane < lanes; lane++) {
        int64_t bits = (int64_t)(uniform[lane] * 0x1p32);
        int64_t quantile =
            (bits & ((1 << REPEAT_BITS) - 1)) < repeat ? quantiles[lane] : bits >> REPEAT_BITS;
        quantiles[lane] = quantile;
        added[lane] = latency_at(&latency, table, quantile);
    }
}

void injector_draw(Injector *injector, int64_t k, const Nanoseconds *sent, Nanoseconds *added) {
    const Latency *latency = &injector->latency;
    size_t lanes = injector->random.stream.paths.lanes;
    if (latency->jitter) {
        draw_jitter(injector, k, lanes, added);
        return;
    }
    for (size_t lane = 0; !latency->trace && lane < lanes; lane++)
        added[lane] = latency->delay;
    for (size_t lane = 0; latency->trace && lane < lanes; lane++) {
        int64_t place =
            latency->interval ? sent[lane] / latency->interval : k - injector->first_request;
        size_t at = ((size_t)place + injector->offsets[lane]) % latency->trace_length;
        added[lane] = latency->trace[at];
        // All the replies of an outage are held until the same moment.
        if (latency->trace_lost && latency->trace_lost[at] && latency->interval)
            added[lane] -= max_i64(sent[lane], 0) % latency->interval;
    }
}

void injector_copy_lane(Injector *injector, size_t from, size_t to) {
    injector->quantiles[to] = injector->quantiles[from];
    injector->offsets[to] = injector->offsets[from];
}

void injector_archive(Injector *injector, Archive *archive) {
    archive_integer(archive, "injector.quantile", injector->quantiles, 0, (1 << JITTER_BITS) - 1);
}

double latency_chance_under(const Latency *latency, const Nanoseconds *table, Nanoseconds time) {
    int64_t low = 0, high = 1 << JITTER_BITS;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (latency_at(latency, table, middle) < time)
            low = middle + 1;
        else
            high = middle;
    }
    // Uniform jitter is taken as continuous, from which its draws differ by under a millionth.
    if (!table && low > 0 && low < 1 << JITTER_BITS)
        return (double)(time - latency->delay + latency->jitter) / (double)(2 * latency->jitter);
    return (double)low / (1 << JITTER_BITS);
}

LatencyRange latency_range(const Latency *latency, const Nanoseconds *table) {
    if (!latency->trace)
        return (LatencyRange){latency_at(latency, table, 0),
                              latency_at(latency, table, (1 << JITTER_BITS) - 1)};
    LatencyRange range = {NEVER, 0};
    for (size_t i = 0; i < latency->trace_length; i++)
        range = (LatencyRange){min_i64(range.least, latency->trace[i]),
                               max_i64(range.most, latency->trace[i])};
    return range;
}

Nanoseconds latency_longest(const Latency *latency) {
    Nanoseconds longest = max_i64(latency->delay, latency->ceiling) +
                          latency->jitter * (latency->distribution == JITTER_UNIFORM ? 1 : CUT_OFF);
    for (size_t i = 0; i < latency->trace_length; i++)
        longest = max_i64(longest, latency->trace[i]);
    return longest;
}

bool latency_is_steady(const Latency *latency) {
    return !latency->jitter && !latency->trace;
}

bool latency_check_injectable(const Scenario *scenario, Failure *failure) {
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        const EvaluatorPlan *plan = &scenario->evaluators[i];
        if (plan->latency.packet_words && !plan->latency.is_real)
            return refuse(failure,
                          "%s: %s.latency: only real packets can honour \"%s\": use `lagloop run "
                          "--netem`, or remove it",
                          scenario->name, plan->model.name, plan->latency.packet_words);
    }
    return true;
}
