#include "predict/fixed_loop.h"

#include "analysis/max_alpha.h"
#include "analysis/windows.h"
#include "loop/delay.h"
#include "loop/start.h"
#include "predict/delay_summary.h"
#include "predict/linear_loop.h"

#include <inttypes.h>

enum { LARGEST_DIMENSION = 300, LARGEST_COUPLING = 100 };
static const double LARGEST_LOAD = 4e6;
#define TRY_SIMULATE "use `lagloop simulate`, which has no such limit"

static bool check_scale(const char *what, double scale, Failure *failure) {
    return equation_scale_is_workable(scale) ||
           refuse(failure,
                  "%s is %g, and predict needs it " WORKABLE_SCALES ": rescale the problem", what,
                  scale);
}

static bool check_split(const Linearisation *linearisation, Failure *failure) {
    double largest = 0;
    for (size_t i = 0;
         !linearisation->equation.blocks && i < linearisation->scenario->evaluator_count; i++)
        for (int k = 0; k < linearisation->size * linearisation->size; k++) {
            double entry = linearisation->matrices[i][k];
            largest = fmax(largest, isnan(entry) ? INFINITY : fabs(entry));
        }
    return linearisation->equation.blocks ||
           (check_scale("the size of gain · Jacobian", largest, failure) &&
            refuse(failure, "problem: it is past predict's limit on work: " TRY_SIMULATE));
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
    return check_scale("alpha", equation->alpha, failure);
}

static bool linearise(Arena *arena, FixedLoop *fixed, size_t index, Failure *failure) {
    const char *obstacle = judge_obstacle(&fixed->judge, index);
    if (obstacle)
        return refuse(failure,
                      "problem: predict needs a root to linearise at, but %s. `lagloop "
                      "simulate` and `lagloop run` work without one",
                      obstacle);
    const Linearisation *linearisation = judge_linearise(&fixed->judge, index);
    int64_t *delays = arena_new(arena, int64_t, fixed->scenario->evaluator_count);
    for (size_t i = 0; i < fixed->scenario->evaluator_count; i++)
        delays[i] = fixed->delays[i].delay;
    Equation equation = linearisation_equation(arena, linearisation, delays);
    if (!check_split(linearisation, failure) || !check_load(&equation, failure))
        return false;
    const Delays *real = &fixed->judge.delays;
    fixed->held = delays_are_fixed(real) ? *real : delays_held(arena, &real->scenario, delays);
    fixed->index = index;
    fixed->linearisation = linearisation;
    fixed->equation = equation;
    fixed->loop = linear_loop_make(arena, linearisation, &fixed->held);
    return true;
}

void fixed_loop_move(Arena *arena, FixedLoop *fixed, size_t index) {
    if (index != fixed->index)
        linearise(arena, fixed, index, &(Failure){0});
}

static bool refuse_every_delay(const Equation *equation, int64_t least, Failure *failure) {
    MaxAlpha limit = max_alpha_find(equation, &(Effort){PREDICTION_EFFORT});
    if (limit.outcome != MAX_ALPHA_FOUND)
        return refuse(failure,
                      "no delay of %" PRId64
                      " steps or more is stable, and no alpha was found that would be: change the "
                      "gains, or lengthen the tick",
                      least);
    return refuse(failure,
                  "no delay of %" PRId64 " steps or more is stable at alpha %g: use an alpha "
                  "somewhat under %.4g, or lengthen the tick",
                  least, equation->alpha, limit.value);
}

bool fixed_loop_best_delay(const FixedLoop *fixed, size_t evaluator, int64_t least, int64_t *delay,
                           Failure *failure) {
    Arena arena = {0};
    Equation equation = equation_at_delay(fixed->equation, (double)least);
    equation.varied = (int)evaluator;
    // A decreasing step size outlasts any fixed delay, so the shortest is best.
    *delay = least;
    if (fixed->scenario->alpha.power == 0) {
        Effort effort = {PREDICTION_EFFORT};
        Windows windows = windows_find(&arena, &equation, LONGEST_DELAY, &effort);
        *delay = windows_best_delay(&equation, &windows, least, &effort);
    }
    arena_free(&arena);
    return *delay >= 0 || refuse_every_delay(&equation, least, failure);
}

static bool take_least(const Scenario *scenario, size_t i, int64_t least, int64_t *delay,
                       Failure *failure) {
    (void)scenario, (void)i, (void)failure;
    *delay = least;
    return true;
}

static bool is_auto(const FixedLoop *fixed, size_t i) {
    return fixed->scenario->evaluators[i].delay.kind == DELAY_AUTO;
}

// Returns why no delay will do, or NULL.
static const char *settle_auto(Arena *arena, FixedLoop *fixed, Scenario *bounded, size_t i,
                               int64_t least) {
    int64_t best;
    Failure why;
    bool is_stable = fixed_loop_best_delay(fixed, i, least, &best, &why);
    delay_bound(arena, bounded, i, is_stable ? best : least, is_stable ? best : least);
    fixed->judge.delays = delays_of_scenario(arena, bounded);
    delay_summaries_make(arena, &fixed->judge.delays, fixed->delays);
    linearise(arena, fixed, fixed->index, &(Failure){0});
    return is_stable ? NULL
                     : arena_print(arena, "%s.delay: %s", bounded->evaluators[i].key, why.message);
}

// As a run does: in order, and each with any later "auto" at its best for the time being.
static void settle_auto_delays(Arena *arena, FixedLoop *fixed, Scenario *bounded) {
    size_t count = bounded->evaluator_count, first = 0, refused = count;
    int64_t *least = arena_new(arena, int64_t, count);
    for (size_t i = 0; i < count; i++)
        least[i] = fixed->delays[i].delay;
    while (first < count && !is_auto(fixed, first))
        first++;
    for (size_t i = first + 1; i < count; i++)
        if (is_auto(fixed, i))
            settle_auto(arena, fixed, bounded, i, least[i]);
    for (size_t i = first; i < count && !fixed->refusal; i++)
        if (is_auto(fixed, i) && (fixed->refusal = settle_auto(arena, fixed, bounded, i, least[i])))
            refused = i;
    for (size_t i = first; i < count; i++)
        if (is_auto(fixed, i))
            fixed->delays[i].assumption =
                i == refused ? "its injected latency, since no delay at or above that is stable"
                             : "the best stable delay at or above its injected latency";
}

static size_t first_index(Arena *arena, const Scenario *scenario, const Equilibria *equilibria) {
    return equilibria->home == NOWHERE && equilibria->points.count
               ? points_nearest(&equilibria->points, start_mean(arena, scenario))
               : equilibria->home;
}

FixedLoop *fixed_loop_open(Arena *arena, const Scenario *scenario, FixedLoopOptions options,
                           Failure *failure) {
    Scenario *bounded = arena_copy(arena, scenario, sizeof *scenario);
    if (linearisation_size(arena, scenario) > LARGEST_DIMENSION) {
        (void)refuse(failure,
                     "problem: the dimension is %zu, and predict handles %d unless A and the "
                     "gains are plain numbers: " TRY_SIMULATE,
                     scenario->problem->dimension, LARGEST_DIMENSION);
        return NULL;
    }
    if (!delay_bound_all(arena, bounded, NULL, take_least, failure))
        return NULL;
    if (!options.equilibria) {
        Equilibria found = equilibria_find(arena, scenario);
        options.equilibria = arena_copy(arena, &found, sizeof found);
    }
    FixedLoop *fixed = arena_new(arena, FixedLoop, 1);
    fixed->scenario = scenario;
    fixed->delays = arena_new(arena, DelaySummary, scenario->evaluator_count);
    fixed->judge = judge_open(arena, bounded, options.equilibria,
                              options.delays ? delays_held(arena, bounded, options.delays)
                                             : delays_of_scenario(arena, bounded),
                              options.effort > 0 ? options.effort : PREDICTION_EFFORT);
    delay_summaries_make(arena, &fixed->judge.delays, fixed->delays);
    if (!linearise(arena, fixed, first_index(arena, scenario, options.equilibria), failure))
        return NULL;
    if (!options.delays)
        settle_auto_delays(arena, fixed, bounded);
    return fixed;
}
