#include "predict/fixed_loop.h"

#include "analysis/max_alpha.h"
#include "analysis/window_scan.h"
#include "loop/delay.h"
#include "loop/start.h"
#include "predict/delay_summary.h"
#include "predict/linear_loop.h"
#include "predict/weighted_family.h"
#include "stability/noisy_loop.h"

#include <inttypes.h>
#include <string.h>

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
    for (size_t i = 0; !linearisation->equation.blocks && i < linearisation->group_count; i++)
        for (int k = 0; k < linearisation->size * linearisation->size; k++) {
            double entry = linearisation->groups[i].matrix[k];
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
        double norm = equation_norm(equation, &equation->blocks[i]);
        if (norm != 0 &&
            !(check_scale("the size of gain · Jacobian", norm, failure) &&
              check_scale("alpha · |gain · Jacobian|", equation_step(equation) * norm, failure)))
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

int64_t *fixed_loop_delays(Arena *arena, const FixedLoop *fixed) {
    int64_t *delays = arena_new(arena, int64_t, fixed->scenario->evaluator_count);
    FOR_EACH_GROUP(i, fixed->scenario)
        delays[i] = fixed->delays[i].delay;
    return delays;
}

const char *fixed_loop_fleet_assumption(const FixedLoop *fixed) {
    return noisy_loop_needs_large_fleets(judge_linearise(&fixed->judge, fixed->index),
                                         &fixed->judge.delays)
               ? "many copies"
               : NULL;
}

// Follows a change in the judge's delays.
static void hold(Arena *arena, FixedLoop *fixed) {
    const Delays *real = &fixed->judge.delays;
    delay_summaries_make(arena, real, fixed->delays);
    fixed->held =
        delays_are_fixed(real)
            ? fixed->judge
            : judge_under(arena, &fixed->judge,
                          delays_held(arena, &real->scenario, fixed_loop_delays(arena, fixed)));
}

static bool linearise(Arena *arena, FixedLoop *fixed, size_t index, Failure *failure) {
    const char *obstacle = judge_obstacle(&fixed->judge, index);
    if (obstacle || (obstacle = judge_obstacle(&fixed->held, index)))
        return refuse(failure,
                      "problem: predict needs a root to linearise at, but %s. `lagloop "
                      "simulate` and `lagloop run` work without one",
                      obstacle);
    const Linearisation *linearisation = judge_linearise(&fixed->held, index);
    Equation equation =
        linearisation_equation(arena, linearisation, fixed_loop_delays(arena, fixed));
    if (!check_split(linearisation, failure) || !check_load(&equation, failure))
        return false;
    while (linearisation->groups[equation.varied].first != fixed->varied)
        equation.varied--;
    equation.family = weighted_family(arena, &fixed->held, index, fixed->varied);
    fixed->index = index;
    fixed->linearisation = linearisation;
    fixed->equation = equation;
    fixed->loop = linear_loop_make(arena, linearisation, &fixed->held.delays);
    return true;
}

void fixed_loop_move(Arena *arena, FixedLoop *fixed, size_t index) {
    if (index != fixed->index)
        linearise(arena, fixed, index, &(Failure){0});
}

static bool refuse_every_delay(const Equation *equation, int64_t least, Failure *failure) {
    MaxAlpha limit = equation->blocks ? max_alpha_find(equation, &(Effort){PREDICTION_EFFORT})
                                      : (MaxAlpha){.outcome = MAX_ALPHA_NONE};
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

Windows fixed_loop_windows(Arena *arena, const Equation *equation, int64_t up_to, double effort) {
    if (equation->family)
        return window_scan(arena, equation, (double)up_to, &(Effort){effort});
    return windows_find(arena, equation, up_to < 0 ? LONGEST_DELAY : (double)up_to,
                        &(Effort){effort});
}

bool fixed_loop_best_delay(const FixedLoop *fixed, int64_t least, int64_t *delay,
                           Failure *failure) {
    Arena arena = {0};
    Effort effort = {PREDICTION_EFFORT};
    Equation equation = equation_moved(&arena, &fixed->equation, (double)least, &effort);
    // A decreasing step size outlasts any fixed delay, so the shortest is best.
    *delay = least;
    if (fixed->scenario->alpha.power == 0) {
        const Equation *from = equation.blocks ? &equation : &fixed->equation;
        Windows windows = fixed_loop_windows(&arena, from, -1, effort.left / 2);
        *delay = windows_best_delay(from, &windows, least, &effort);
    }
    bool ok = *delay >= 0 || refuse_every_delay(&equation, least, failure);
    arena_free(&arena);
    return ok;
}

static bool is_auto(const FixedLoop *fixed, size_t i) {
    const EvaluatorPlan *plan = &fixed->scenario->evaluators[i];
    return plan->delay.kind == DELAY_AUTO && plan->model.copy == 0;
}

// Returns why no delay will do, or NULL.
static const char *settle_auto(Arena *arena, FixedLoop *fixed, Scenario *bounded, size_t i,
                               int64_t least) {
    int64_t best;
    Failure why;
    FixedLoop turned = *fixed;
    turned.varied = i;
    bool is_stable = linearise(arena, &turned, fixed->index, &why) &&
                     fixed_loop_best_delay(&turned, least, &best, &why);
    delay_bound(arena, bounded, i, is_stable ? best : least, is_stable ? best : least);
    fixed->judge = judge_under(arena, &fixed->judge, delays_of_scenario(arena, bounded));
    hold(arena, fixed);
    linearise(arena, fixed, fixed->index, &(Failure){0});
    return is_stable ? NULL
                     : arena_print(arena, "%s.delay: %s", bounded->evaluators[i].key, why.message);
}

// As a run does: in order, and each with any later "auto" at its best for the time being.
static void settle_auto_delays(Arena *arena, FixedLoop *fixed, Scenario *bounded) {
    size_t count = bounded->evaluator_count, first = 0, refused = count;
    const int64_t *least = fixed_loop_delays(arena, fixed);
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

static bool find_varied(Arena *arena, const Scenario *scenario, const char *name, size_t *varied,
                        Failure *failure) {
    enum { MAX_LISTED = 8 };
    const char *names = "";
    size_t listed = 0;
    FOR_EACH_GROUP(i, scenario) {
        const char *own = scenario->evaluators[ *varied = i].model.name;
        if (name && strcmp(name, own) == 0)
            return true;
        if (listed++ <= MAX_LISTED)
            names = arena_print(arena, "%s%s%s", names, i ? ", " : "",
                                listed > MAX_LISTED ? "..." : own);
    }
    return !name ||
           refuse(failure, "--delay-of: there is no evaluator \"%s\": name one of %s", name, names);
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
    FixedLoop *fixed = arena_new(arena, FixedLoop, 1);
    if (!find_varied(arena, scenario, options.varied, &fixed->varied, failure) ||
        !delay_bound_all(arena, bounded, NULL, delay_choose_least, failure))
        return NULL;
    if (!options.equilibria) {
        Equilibria found = equilibria_find_again(arena, scenario, options.known);
        options.equilibria = arena_copy(arena, &found, sizeof found);
    }
    fixed->scenario = scenario;
    fixed->delays = arena_new(arena, DelaySummary, scenario->evaluator_count);
    fixed->judge = judge_open(arena, bounded, options.equilibria,
                              options.delays ? delays_held(arena, bounded, options.delays)
                                             : delays_of_scenario(arena, bounded),
                              options.effort > 0 ? options.effort : PREDICTION_EFFORT);
    hold(arena, fixed);
    if (!linearise(arena, fixed, first_index(arena, scenario, options.equilibria), failure))
        return NULL;
    if (!options.delays)
        settle_auto_delays(arena, fixed, bounded);
    return fixed;
}
