#include "stability/growth.h"

#include "stability/frozen.h"

#include <math.h>
#include <string.h>

// The slope needs several periods of the slowest oscillation that a delay can cause.
enum { MIN_STEPS_PER_DELAY = 16, MIN_STEPS_TO_SETTLE = 1024, MIN_STEPS_KEPT = 1 << 17 };
static const double SETTLED = 1e-4;        // the spread, as a part of the rate
static const double ROUNDING = 1e-13;      // a rate that is only rounding error
static const double SETTLING_BUDGET = 1e8; // in multiplications
static const double STEP_OVERHEAD = 200;   // the same unit
static const double ENERGY_RANGE = 0x1p200;

size_t growth_dimension(const Scenario *scenario, const Matrix *jacobians) {
    bool is_dense = false;
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        is_dense |= jacobians[i].columns || scenario->evaluators[i].gain.columns;
    return is_dense ? jacobians->size : 1;
}

static void answer(Growth *growth, const double *x, int64_t k) {
    Iterate *shadow = &growth->shadow;
    const Matrix *jacobians = growth->jacobians;
    for (size_t i = 0; i < shadow->evaluator_count; i++) {
        if (!i || jacobians[i].columns != jacobians[i - 1].columns ||
            jacobians[i].scale != jacobians[i - 1].scale)
            matrix_apply(&jacobians[i], 1, x, NULL, growth->direction, 1);
        if (shadow->n - k < shadow->replies[i].depth)
            matrix_apply(&growth->gains[i], 1, growth->direction, NULL, iterate_reply(shadow, i, k),
                         1);
    }
}

Growth growth_open(Arena *arena, const Scenario *scenario, const Matrix *jacobians, uint32_t path) {
    size_t p = growth_dimension(scenario, jacobians);
    Growth growth = {.shadow = iterate_open(arena, scenario, p, 1, 0),
                     .direction = arena_doubles(arena, p),
                     .log_slope = log_slope_open(arena),
                     .is_time_invariant = scenario->alpha.power == 0};
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        const EvaluatorPlan *plan = &scenario->evaluators[i];
        growth.jacobians[i] = (Matrix){p, jacobians[i].scale, jacobians[i].columns};
        growth.gains[i] = (Matrix){p, plan->gain.scale, plan->gain.columns};
        growth.shadow.gains[i] = (Matrix){.size = p, .scale = 1};
        growth.fixed_picks[i] = pick_one(plan->delay.hi);
        growth.is_time_invariant &= delay_is_fixed(&plan->delay);
    }
    double step_cost = STEP_OVERHEAD + 2 * (double)p * (double)p;
    int64_t needed =
        min_i64(scenario->steps,
                max_i64(MIN_STEPS_KEPT, 4 * MIN_STEPS_PER_DELAY * (iterate_reach(scenario) + 1)));
    growth.last_step = growth.is_time_invariant
                           ? max_i64(needed, (int64_t)(SETTLING_BUDGET / step_cost))
                           : INT64_MAX;
    RandomStream stream = {{scenario->seed, path, 1}, 0, RANDOM_GROWTH, RANDOM_NORMAL};
    Random random = random_open(arena, stream, p);
    for (int64_t k = -iterate_reach(scenario); k <= 0; k++)
        answer(&growth, random_draw(&random, k), k);
    memcpy(iterate_theta(&growth.shadow), random_draw(&random, 0), p * sizeof(double));
    return growth;
}

// Brings the largest number in the shadow's state near 1, by a power of two, which is exact.
static void rescale(Growth *growth) {
    Iterate *shadow = &growth->shadow;
    Ring *rings[1 + MAX_EVALUATORS] = {&shadow->theta};
    for (size_t i = 0; i < shadow->evaluator_count; i++)
        rings[1 + i] = &shadow->replies[i];
    double largest = 0;
    int64_t depth = 0;
    for (size_t r = 0; r <= shadow->evaluator_count; r++) {
        depth = max_i64(depth, rings[r]->depth);
        for (size_t j = 0; j < rings[r]->width * (size_t)rings[r]->depth; j++)
            largest = fmax(largest, fabs(rings[r]->values[j]));
    }
    int exponent = isnormal(largest) ? ilogb(largest) : 0;
    double factor = ldexp(1, -exponent);
    for (size_t r = 0; r <= shadow->evaluator_count; r++)
        for (size_t j = 0; j < rings[r]->width * (size_t)rings[r]->depth; j++)
            rings[r]->values[j] *= factor;
    log_slope_rescale(&growth->log_slope, 2 * M_LN2 * exponent);
    // If old replies kept the scale from changing, it is no use looking again soon.
    growth->next_rescale = shadow->n + (exponent ? 0 : depth / 16);
}

void growth_step(Growth *growth, const Pick *picks) {
    Iterate *shadow = &growth->shadow;
    if (shadow->n == growth->last_step)
        return;
    for (size_t i = 0; i < shadow->evaluator_count; i++) {
        growth->longest_delay = max_i64(growth->longest_delay, picks[i].delay);
        if (picks[i].count)
            running_moments_add(&growth->delays[i], picks[i].delay);
    }
    iterate_step(shadow, picks);
    answer(growth, iterate_theta(shadow), shadow->n);
    double energy;
    vector_distance_squared(iterate_theta(shadow), NULL, shadow->dimension, 1, &energy);
    log_slope_add(&growth->log_slope, energy);
    if ((energy > ENERGY_RANGE || energy < 1 / ENERGY_RANGE) && shadow->n >= growth->next_rescale)
        rescale(growth);
}

// The rate must have changed the shadow by more than anything else could have: the ripple of an
// oscillation that the window holds few periods of, and, with several components, a transient, part
// of a rotation, or modes that hide a slower one.
static double least_rate(const Growth *growth, bool is_rising) {
    double n = (double)growth->shadow.n, memory = 1;
    for (size_t i = 0; i < growth->shadow.evaluator_count; i++)
        memory = fmax(memory, growth->delays[i].mean + 1);
    double p = (double)growth->shadow.dimension;
    double e_folds = p == 1 ? 0 : is_rising ? 1 : 1 + log(p) / 4;
    if (n < MIN_STEPS_PER_DELAY * memory)
        e_folds += n >= 4 * memory ? 1 : is_rising ? 4 : INFINITY;
    return e_folds / (n / 2);
}

static Slope measure(const Growth *growth) {
    if (growth->shadow.n < MIN_STEPS_PER_DELAY)
        return (Slope){.least = INFINITY};
    Slope slope = log_slope_slope(&growth->log_slope, growth->longest_delay + 1);
    slope.least = least_rate(growth, slope.rate > 0);
    return slope;
}

static bool is_clear(Slope slope) {
    return !(fabs(slope.rate) <= fmax(fmax(slope.spread, slope.least), ROUNDING));
}

static Slope settle(Growth *growth) {
    for (;;) {
        int64_t n = growth->shadow.n;
        Slope slope = measure(growth);
        bool has_settled = n >= MIN_STEPS_TO_SETTLE && is_clear(slope) &&
                           slope.spread <= SETTLED * fabs(slope.rate);
        if (!growth->is_time_invariant || has_settled || n >= growth->last_step)
            return slope;
        while (growth->shadow.n < min_i64(max_i64(2 * n, MIN_STEPS_TO_SETTLE), growth->last_step))
            growth_step(growth, growth->fixed_picks);
    }
}

// Over the second half of the steps, by Simpson's rule.
static double mean_step_size(const Iterate *shadow) {
    int64_t n = shadow->n;
    return (step_size(&shadow->alpha, n / 2) + 4 * step_size(&shadow->alpha, n - n / 4) +
            step_size(&shadow->alpha, n)) /
           6;
}

Slope growth_slope(Growth *growth) {
    Slope measured = settle(growth), exact;
    Frozen frozen = {growth->shadow.evaluator_count, growth->gains, growth->jacobians,
                     growth->delays, mean_step_size(&growth->shadow)};
    return !is_clear(measured) && frozen_slope(&frozen, &exact) ? exact : measured;
}

Verdict growth_verdict(Slope slope) {
    if (!is_clear(slope))
        return (Verdict){NAN, STABILITY_UNKNOWN,
                         "the growth is too near zero to call over so few steps: take more, or see "
                         "`lagloop predict`"};
    if (slope.rate == -INFINITY)
        return (Verdict){NAN, STABILITY_STABLE, "the linearised error vanishes altogether"};
    if (!isfinite(slope.rate))
        return (Verdict){NAN, STABILITY_UNSTABLE, "the linearised error overflows in one step"};
    return (Verdict){slope.rate, slope.rate < 0 ? STABILITY_STABLE : STABILITY_UNSTABLE, NULL};
}

void growth_archive(Growth *growth, int64_t n, Archive *archive) {
    archive_integer(archive, "growth.n", &growth->shadow.n, 0, min_i64(n, growth->last_step));
    iterate_archive(&growth->shadow, growth->shadow.n, archive);
    log_slope_archive(&growth->log_slope, archive);
    archive_integer(archive, "growth.longest_delay", &growth->longest_delay, 0, LONGEST_DELAY);
    for (size_t i = 0; i < growth->shadow.evaluator_count; i++) {
        iterate_archive_replies(&growth->shadow, i, archive);
        archive->reals(archive, "delays.count", &growth->delays[i].count, 1);
        archive->reals(archive, "delays.mean", &growth->delays[i].mean, 1);
        archive->reals(archive, "delays.scatter", &growth->delays[i].scatter, 1);
    }
    archive_count(archive, "growth.next_rescale", &growth->next_rescale);
}
