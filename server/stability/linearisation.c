#include "stability/linearisation.h"

#include "analysis/dense.h"
#include "analysis/max_alpha.h"
#include "analysis/windows.h"
#include "loop/injector.h"
#include "loop/start.h"
#include "stability/response.h"

#include <inttypes.h>

enum { LARGEST_DIMENSION = 300, LARGEST_COUPLING = 100, LATENCY_DRAWS = 20000 };
static const double LARGEST_LOAD = 4e6;
#define TRY_SIMULATE "use `lagloop simulate`, which has no such limit"

static Matrix affine_jacobian(Arena *arena, const Problem *problem) {
    MeanField mean_field = {.problem = problem};
    return mean_field_jacobian(&mean_field, NULL, arena_doubles(arena, problem->dimension), arena);
}

size_t linearisation_size(Arena *arena, const Scenario *scenario) {
    const Problem *problem = scenario->problem;
    bool is_dense = problem->root_kind != ROOTS_AFFINE || affine_jacobian(arena, problem).columns;
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        is_dense |= scenario->evaluators[i].gain.columns != NULL;
    return is_dense ? problem->dimension : 1;
}

// gain · (deviation² I + own) · gainᵀ, or NULL if that is zero.
static const double *covariance_of(Arena *arena, size_t size, const Matrix *gain, double deviation,
                                   const Matrix *own) {
    if (!own->size)
        return deviation > 0
                   ? dense_product_rows(arena, size, deviation * deviation, gain, gain, true)
                   : NULL;
    double *sum = arena_copy(arena, own->columns, size * size * sizeof *sum);
    for (size_t j = 0; j < size; j++)
        sum[j * size + j] += deviation * deviation;
    // Read by columns, this is sum · gainᵀ.
    Matrix half = {size, 0,
                   dense_product_rows(arena, size, 1, gain, &(Matrix){size, 0, sum}, false)};
    return dense_product_rows(arena, size, 1, gain, &half, false);
}

static LinearTerm term_of(Arena *arena, size_t size, const Matrix *gain, const Matrix *jacobian,
                          const Response *response) {
    const Noise *noise = &response->added;
    double *bias = response->offset ? arena_doubles(arena, gain->size) : NULL;
    if (bias)
        matrix_apply(gain, 1, response->offset, NULL, bias, 1);
    return (LinearTerm){
        .matrix = dense_product_rows(arena, size, 1, gain, jacobian, false),
        .covariance = covariance_of(arena, size, gain, noise->std, &response->covariance),
        .relative_covariance =
            covariance_of(arena, size, gain, noise->relative, &response->scatter),
        .correlation = noise->correlation,
        .bias = bias,
    };
}

// Replies stay in order, so jitter raises the mean above the latency's own.
static double mean_latency_in_steps(Arena *arena, const EvaluatorPlan *plan,
                                    const Scenario *scenario) {
    Nanoseconds tick = scenario->tick, arrival = 0, added;
    Injector injector = injector_open(arena, plan, injector_table(arena, &plan->latency),
                                      (Paths){scenario->seed, 0, 1});
    int64_t draws = latency_is_steady(&plan->latency) ? 1 : LATENCY_DRAWS, total = 0;
    for (int64_t i = 0; i < draws; i++) {
        Nanoseconds sent = i * tick;
        injector_draw(&injector, injector.first_request + i, &sent, &added);
        arrival = max_i64(arrival, sent + added);
        total += (arrival - sent) / tick;
    }
    return (double)total / (double)draws;
}

static int64_t least_auto_delay(const EvaluatorPlan *plan, const Scenario *scenario) {
    return latency_longest(&plan->latency) / scenario->tick;
}

static double mean_of_values(const DelayValues *values) {
    double sum = 0, total = 0;
    for (size_t i = 0; i < values->count; i++) {
        double weight = values->delays[i] == NO_REPLY ? 0
                        : values->chances             ? values->chances[i]
                                                      : 1;
        sum += weight * (double)values->delays[i];
        total += weight;
    }
    return sum / total;
}

static int64_t assume_delay(Arena *arena, const EvaluatorPlan *plan, const Scenario *scenario,
                            const char **assumption) {
    const DelayRule *rule = &plan->delay;
    if (delay_is_fixed(rule))
        return rule->lo;
    if (rule->values) {
        *assumption = rule->values->has_null ? "the mean of its values, as if none were null"
                                             : "the mean of its values";
        return llround(mean_of_values(rule->values));
    }
    if (rule->kind == DELAY_DRAWN) {
        *assumption = arena_print(arena, "the mean of %" PRId64 " to %" PRId64, rule->lo, rule->hi);
        return (rule->lo + rule->hi + 1) / 2;
    }
    if (rule->kind == DELAY_AUTO)
        return least_auto_delay(plan, scenario);
    int64_t delay = llround(mean_latency_in_steps(arena, plan, scenario));
    *assumption = latency_is_steady(&plan->latency)
                      ? "its injected latency in ticks, on an instant link"
                      : "the mean that its injected latency gives, with replies in order";
    if (rule->kind == DELAY_BOUNDED && (delay < rule->lo || delay > rule->hi)) {
        *assumption = "the bound nearest to its injected latency";
        return delay < rule->lo ? rule->lo : rule->hi;
    }
    return delay;
}

static bool is_held(const DelayRule *rule) {
    return !delay_follows_clock(rule) || rule->kind == DELAY_AUTO;
}

// A delay that follows the clock uses nothing until the first round trip is over. Step 0 may have
// spent some of that waiting for the other evaluator.
static int64_t first_step(const Scenario *scenario, const EvaluatorPlan *plan, int64_t delay) {
    if (is_held(&plan->delay))
        return 0;
    Nanoseconds tick = scenario->tick, wait = 0;
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        const EvaluatorPlan *other = &scenario->evaluators[i];
        if (is_held(&other->delay) && (other->delay.hi || other->delay.kind == DELAY_AUTO))
            wait = max_i64(0, other->latency.delay - tick);
    }
    return delay > plan->delay.lo ? delay
                                  : min_i64(delay, max_i64(0, plan->latency.delay - wait) / tick);
}

// A linear f has a Jacobian even with no root.
static Root choose_root(Arena *arena, Linearisation *result) {
    const Problem *problem = result->scenario->problem;
    result->no_root = result->equilibria.reason;
    if (result->equilibria.root_count)
        return result->equilibria.roots[result->equilibria.home];
    if (problem->root_kind != ROOTS_AFFINE)
        return (Root){.reason = result->no_root};
    Root root = {0};
    for (size_t i = 0; i < MAX_EVALUATORS; i++)
        root.jacobians[i] = affine_jacobian(arena, problem);
    return root;
}

static bool overflows(const double *values, size_t count) {
    return values && !isfinite(sum_of_squares(values, count));
}

static void set_terms(Arena *arena, const Root *root, Linearisation *result) {
    const Scenario *scenario = result->scenario;
    LinearLoop *loop = &result->loop;
    size_t size = (size_t)loop->dimension;
    bool is_relative_to_theta = false;
    for (size_t i = 0, count = scenario->evaluator_count; i < count; i++) {
        Response response = response_at(arena, result->equilibria.mean_field, root, scenario, i);
        LinearTerm term = loop->terms[i] =
            term_of(arena, size, &scenario->evaluators[i].gain, &root->jacobians[i], &response);
        if (overflows(term.covariance, size * size) ||
            overflows(term.relative_covariance, size * size))
            response.reason = "the noise is too large to compute with: rescale the problem";
        loop->relative_to_error |= response.scatter.size > 0;
        is_relative_to_theta |= response.added.relative > 0;
        result->no_moments = response.reason ? response.reason : result->no_moments;
    }
    if (loop->relative_to_error && is_relative_to_theta)
        result->no_moments = "relative noise is added to the batches' own: use simulate";
}

static bool check_scale(const char *what, double scale, Failure *failure) {
    return equation_scale_is_workable(scale) ||
           refuse(failure,
                  "%s is %g, and predict needs it " WORKABLE_SCALES ": rescale the problem", what,
                  scale);
}

static bool check_entries(const double *matrix, size_t count, Failure *failure) {
    double largest = 0;
    for (size_t k = 0; matrix && k < count; k++)
        largest = fmax(largest, isnan(matrix[k]) ? INFINITY : fabs(matrix[k]));
    return largest <= 1 || check_scale("the size of gain · Jacobian", largest, failure);
}

static bool check_load(const Equation *equation, Failure *failure) {
    if (equation->largest_block > LARGEST_COUPLING)
        return refuse(failure,
                      "the gains couple %d components, and predict handles %d: " TRY_SIMULATE,
                      equation->largest_block, LARGEST_COUPLING);
    for (int i = 0; i < equation->block_count; i++) {
        double norm = equation->blocks[i].total_norm;
        if (norm != 0 &&
            !(check_scale("the size of gain · Jacobian", norm, failure) &&
              check_scale("alpha · |gain · Jacobian|", equation->alpha * norm, failure)))
            return false;
    }
    double load = equation_load(equation);
    if (load > LARGEST_LOAD)
        return refuse(failure,
                      "the delay is too long for a problem of this size: dimension² · alpha · "
                      "|gain · Jacobian| · delay is %.3g, and predict handles %.3g: " TRY_SIMULATE,
                      load, LARGEST_LOAD);
    return true;
}

static bool refuse_every_delay(const Linearisation *linearisation, int64_t least,
                               Failure *failure) {
    MaxAlpha limit = max_alpha_find(&linearisation->equation, &(Effort){PREDICTION_EFFORT});
    if (limit.outcome != MAX_ALPHA_FOUND)
        return refuse(failure,
                      "no delay of %" PRId64
                      " steps or more is stable, and no alpha was found that would be: change the "
                      "gains, or lengthen the tick",
                      least);
    return refuse(failure,
                  "no delay of %" PRId64 " steps or more is stable at alpha %g: use an alpha "
                  "somewhat under %.4g, or lengthen the tick",
                  least, linearisation->loop.alpha, limit.value);
}

bool linearisation_best_delay(const Linearisation *linearisation, int term, int64_t least,
                              int64_t *delay, Failure *failure) {
    Arena arena = {0};
    // A decreasing step size outlasts any fixed delay, so the shortest is best.
    *delay = least;
    if (linearisation->loop.alpha_power == 0) {
        Equation equation = linearisation->equation;
        equation.varied = term;
        Effort effort = {PREDICTION_EFFORT};
        Windows windows = windows_find(&arena, &equation, LONGEST_DELAY, &effort);
        *delay = windows_best_delay(&equation, &windows, least, &effort);
    }
    arena_free(&arena);
    return *delay >= 0 || refuse_every_delay(linearisation, least, failure);
}

static bool is_auto(const Linearisation *linearisation, int term) {
    return linearisation->plans[term]->delay.kind == DELAY_AUTO;
}

static void set_delay(Arena *arena, Linearisation *result, int term, int64_t delay) {
    Equation *equation = &result->equation;
    double *delays = arena_copy(arena, equation->delays, equation->term_count * sizeof *delays);
    delays[term] = (double)delay;
    equation->delays = delays;
    result->loop.terms[term].delay = delay;
}

// Returns why no delay will do, or NULL.
static const char *settle_auto_delay(Arena *arena, Linearisation *result, int term) {
    const EvaluatorPlan *plan = result->plans[term];
    int64_t least = least_auto_delay(plan, result->scenario), best;
    Failure why;
    set_delay(arena, result, term, least);
    bool stable = linearisation_best_delay(result, term, least, &best, &why);
    result->assumptions[term] =
        stable ? "the best stable delay at or above its injected latency"
               : "its injected latency, since no delay at or above that is stable";
    set_delay(arena, result, term, stable ? best : least);
    return stable ? NULL : arena_print(arena, "%s.delay: %s", plan->model.role, why.message);
}

// As a run does: in order, and each with any later "auto" at its best for the time being.
static void settle_auto_delays(Arena *arena, Linearisation *result) {
    int count = result->loop.term_count;
    if (count == 2 && is_auto(result, 0) && is_auto(result, 1))
        settle_auto_delay(arena, result, 1);
    for (int term = 0; term < count && !result->refusal; term++)
        if (is_auto(result, term))
            result->refusal = settle_auto_delay(arena, result, term);
}

bool linearisation_make(Arena *arena, const Scenario *scenario, const int64_t *delays,
                        Linearisation *result, Failure *failure) {
    return linearisation_make_at(arena, scenario, NULL, delays, result, failure);
}

bool linearisation_make_at(Arena *arena, const Scenario *scenario, const Equilibria *equilibria,
                           const int64_t *delays, Linearisation *result, Failure *failure) {
    size_t dimension = scenario->problem->dimension, count = scenario->evaluator_count;
    size_t size = linearisation_size(arena, scenario);
    if (size > LARGEST_DIMENSION)
        return refuse(failure,
                      "problem: the dimension is %zu, and predict handles %d unless A and the "
                      "gains are plain numbers: " TRY_SIMULATE,
                      dimension, LARGEST_DIMENSION);
    *result =
        (Linearisation){.scenario = scenario,
                        .equilibria = equilibria ? *equilibria : equilibria_find(arena, scenario)};
    LinearLoop *loop = &result->loop;
    *loop = (LinearLoop){.term_count = (int)count,
                         .terms = arena_new(arena, LinearTerm, count),
                         .alpha = scenario->alpha.scale,
                         .alpha_offset = scenario->alpha.offset,
                         .alpha_power = scenario->alpha.power,
                         .steps = scenario->steps};
    double spread = scenario->start.vector ? 0 : scenario->start.high - scenario->start.low;
    loop->start = start_mean(arena, scenario);
    loop->start_variance = spread * spread / 12;
    Root root = choose_root(arena, result);
    if (root.reason)
        return refuse(failure,
                      "problem: predict needs a root to linearise at, but %s. `lagloop "
                      "simulate` and `lagloop run` work without one",
                      root.reason);
    loop->root = root.point;
    double extent = loop->start ? sum_of_squares(loop->start, dimension) : 0;
    loop->bound = 1e12 * sqrt(fmax(1, extent + (double)dimension * loop->start_variance));
    loop->dimension = (int)size;
    loop->copies = (int64_t)(dimension / size);
    set_terms(arena, &root, result);
    for (size_t term = 0; term < count; term++) {
        const EvaluatorPlan *plan = result->plans[term] = &scenario->evaluators[term];
        if (!check_entries(loop->terms[term].matrix, size * size, failure))
            return false;
        loop->terms[term].delay =
            delays ? delays[term] : assume_delay(arena, plan, scenario, &result->assumptions[term]);
        loop->terms[term].first_step = first_step(scenario, plan, loop->terms[term].delay);
    }
    result->equation = equation_make(arena, loop);
    if (!check_load(&result->equation, failure) || !check_scale("alpha", loop->alpha, failure))
        return false;
    if (!delays)
        settle_auto_delays(arena, result);
    return true;
}
