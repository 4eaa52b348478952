#include "predict/prediction.h"

#include "analysis/max_alpha.h"
#include "analysis/moments.h"
#include "analysis/roots.h"
#include "equilibria/solve.h"
#include "predict/stable_delays.h"
#include "predict/varying_delays.h"
#include "results/metrics.h"

enum { LARGEST_BESIDE_RUN = 32 };
static const double EFFORT_BESIDE_RUN = 1e7;
static const char UNSTABLE[] = "the loop is unstable";

typedef struct {
    Arena *arena;
    const Linearisation *linearisation;
    const LinearLoop *loop;
    double effort;
    json_t *result, *dde;
} Predictor;

static void put_side(json_t *object, const char *key, Side side, const char *reason) {
    if (side == SIDE_UNKNOWN)
        metrics_put(object, key, NAN, reason);
    else
        json_object_set_new(object, key, json_boolean(side == SIDE_STABLE));
}

// `unit` is the time that a step stands for.
static const char *doubt_about(const Predictor *predictor, Rightmost rightmost, double unit) {
    if (!rightmost.accurate)
        return arena_print(predictor->arena,
                           "inaccurate: the largest real part is only known to be between %.6g "
                           "and %.6g",
                           rightmost.low / unit, rightmost.high / unit);
    if (rightmost.side != SIDE_UNKNOWN)
        return NULL;
    return predictor->linearisation->no_root
               ? predictor->linearisation->no_root
               : "a root lies on the stability boundary, or too near it to call";
}

static void put_iteration(const Predictor *predictor, Rightmost rightmost) {
    const char *doubt = doubt_about(predictor, rightmost, 1);
    double growth = rightmost.accurate ? creal(rightmost.root) : NAN;
    put_side(predictor->result, "stable", rightmost.side, doubt);
    metrics_put(predictor->result, "spectral_radius", exp(growth), doubt);
    metrics_put(predictor->result, "growth", growth,
                doubt ? doubt : "the error vanishes in finitely many steps");
}

static void put_dde(const Predictor *predictor, Rightmost rightmost, double alpha) {
    const char *doubt = doubt_about(predictor, rightmost, alpha);
    double root[2] = {creal(rightmost.root) / alpha, cimag(rightmost.root) / alpha};
    put_side(predictor->dde, "stable", rightmost.side, doubt);
    if (rightmost.accurate)
        json_object_set_new(predictor->dde, "rightmost_root", value_vector(root, 2));
    else
        metrics_put(predictor->dde, "rightmost_root", NAN, doubt);
}

static Rightmost judge_constant_step(const Predictor *predictor) {
    const Equation *equation = &predictor->linearisation->equation;
    Equation dde = equation_of_dde(*equation);
    Rightmost rightmost = roots_rightmost(equation, NAN, &(Effort){predictor->effort});
    put_iteration(predictor, rightmost);
    put_dde(predictor, roots_rightmost(&dde, rightmost.root, &(Effort){predictor->effort}),
            equation->alpha);
    json_object_set_new(predictor->dde, "tau",
                        value_number(equation->alpha * equation_delay(equation, equation->varied)));
    return rightmost;
}

// As α → 0 so does every τ = α·d, and the undelayed ODE decides.
static Rightmost judge_decreasing_step(const Predictor *predictor) {
    Equation limit = equation_of_dde(predictor->linearisation->equation);
    limit.delays = arena_doubles(predictor->arena, limit.term_count);
    Rightmost rightmost = roots_rightmost(&limit, NAN, &(Effort){predictor->effort});
    put_dde(predictor, rightmost, limit.alpha);
    json_object_set_new(predictor->dde, "tau", value_number(0));
    const char *doubt = doubt_about(predictor, rightmost, limit.alpha);
    if (predictor->loop->alpha_power > 1) {
        rightmost.side = SIDE_UNKNOWN;
        doubt = "with alpha.power over 1 the steps have a finite sum, so theta stops short";
    }
    put_side(predictor->result, "stable", rightmost.side, doubt);
    metrics_put(predictor->result, "spectral_radius", NAN, "it tends to 1 as alpha decreases");
    metrics_put(predictor->result, "growth", NAN, "it tends to 0 as alpha decreases");
    return rightmost;
}

static const char *reason_for(Moment moment, const char *divergence) {
    if (moment.outcome == MOMENT_NOT_CLOSED)
        return "noise that is both relative and correlated has no exact second moments: use "
               "`lagloop simulate`";
    if (moment.outcome == MOMENT_TOO_COSTLY)
        return "it is past predict's limit on work and memory: use `lagloop simulate`";
    return moment.outcome == MOMENT_KNOWN ? NULL : divergence;
}

static bool has_relative_noise(const LinearLoop *loop) {
    bool found = false;
    for (int i = 0; i < loop->term_count; i++)
        found |= loop->terms[i].relative_covariance != NULL;
    return found;
}

static void put_stationary(const Predictor *predictor, Side side) {
    json_t *result = predictor->result;
    const char *reason = side == SIDE_UNSTABLE ? UNSTABLE : "stability is undecided";
    Stationary stationary = {{MOMENT_DIVERGES, NAN}, NAN, NAN};
    bool is_stable = side == SIDE_STABLE;
    if (is_stable) {
        stationary = moments_stationary(predictor->loop, &(Effort){predictor->effort});
        reason = reason_for(stationary.floor, "relative noise makes the mean square diverge");
        side = stationary.feedback < 1    ? SIDE_STABLE
               : stationary.feedback >= 1 ? SIDE_UNSTABLE
                                          : SIDE_UNKNOWN;
    }
    // A decreasing step size averages out noise of any kind.
    if (predictor->linearisation->no_moments && is_stable && predictor->loop->alpha_power == 0) {
        reason = predictor->linearisation->no_moments;
        side = SIDE_UNKNOWN;
        stationary.floor.value = stationary.feedback = NAN;
    }
    put_side(result, "mean_square_stable", side, reason);
    metrics_put(result, "noise_floor", stationary.floor.value, reason);
    for (int i = 0; i < predictor->loop->term_count; i++)
        if (predictor->loop->terms[i].bias)
            metrics_put(result, "bias_offset", stationary.offset, reason);
    if (has_relative_noise(predictor->loop))
        metrics_put(result, "noise_feedback", stationary.feedback, reason);
}

static void put_mean_square(const Predictor *predictor, double growth) {
    const Linearisation *linearisation = predictor->linearisation;
    const char *reason =
        linearisation->no_root ? linearisation->no_root : linearisation->no_moments;
    if (reason) {
        metrics_put(predictor->result, "mean_square", NAN, reason);
        return;
    }
    Moment moment = moments_over_run(predictor->loop, growth, &(Effort){predictor->effort});
    metrics_put(
        predictor->result, "mean_square", moment.value,
        reason_for(moment, linearisation->scenario->problem->root_kind == ROOTS_AFFINE
                               ? "the run is expected to diverge before its last step"
                               : "the run is expected to leave this root: use `lagloop simulate`"));
}

static void put_max_alpha(const Predictor *predictor, json_t *object, Equation equation) {
    MaxAlpha limit = max_alpha_find(&equation, &(Effort){predictor->effort});
    const char *reason = "inaccurate: the search could not confirm its answer";
    if (limit.outcome == MAX_ALPHA_UNLIMITED)
        reason = "every alpha is stable";
    else if (limit.outcome == MAX_ALPHA_NONE && isinf(limit.value))
        reason = "no alpha is stable";
    else if (limit.outcome == MAX_ALPHA_NONE)
        reason = arena_print(predictor->arena, "no alpha up to %.3g is stable", limit.value);
    metrics_put(object, "max_alpha", limit.outcome == MAX_ALPHA_FOUND ? limit.value : NAN, reason);
}

// The figures so far are for fixed delays, so they move to `if_fixed`. A decreasing step size
// outlasts any bounded delay, and keeps its limits.
static void put_varying(const Predictor *predictor, Verdict verdict) {
    static const char VARIES[] = "the delays vary: use `lagloop simulate`";
    json_t *result = predictor->result, *if_fixed = json_deep_copy(result);
    if (predictor->loop->alpha_power == 0) {
        bool is_unstable = verdict.stability == STABILITY_UNSTABLE;
        json_object_clear(result);
        metrics_put_verdict(result, verdict);
        metrics_put(result, "spectral_radius", exp(verdict.growth), verdict.reason);
        put_side(result, "mean_square_stable", is_unstable ? SIDE_UNSTABLE : SIDE_UNKNOWN, VARIES);
        metrics_put(result, "noise_floor", NAN, is_unstable ? UNSTABLE : VARIES);
    }
    metrics_put(result, "mean_square", NAN, VARIES);
    json_object_set_new(result, "if_fixed", if_fixed);
}

static void put_delays(const Predictor *predictor, const VaryingDelays *varying) {
    const Linearisation *linearisation = predictor->linearisation;
    for (int term = 0; term < predictor->loop->term_count; term++)
        json_object_set_new(predictor->result, linearisation->plans[term]->model.role,
                            json_pack("{sI ss* sO*}", "delay",
                                      (json_int_t)predictor->loop->terms[term].delay, "assumed",
                                      linearisation->assumptions[term], "played",
                                      varying->delays[term]));
    if (linearisation->refusal)
        json_object_set_new(predictor->result, "refusal", json_string(linearisation->refusal));
}

// Where a local verdict holds.
static void put_root(const Predictor *predictor) {
    const Linearisation *linearisation = predictor->linearisation;
    const Problem *problem = linearisation->scenario->problem;
    if (problem->root_kind == ROOTS_AFFINE)
        return;
    const double *root = predictor->loop->root
                             ? predictor->loop->root
                             : arena_doubles(predictor->arena, problem->dimension);
    MeanField *mean_field = linearisation->equilibria.mean_field;
    json_object_set_new(predictor->result, "root", value_vector(root, problem->dimension));
    metrics_put_score(predictor->result, mean_field, mean_field_score(mean_field, root), NULL);
    metrics_put_problem(predictor->result, linearisation->scenario, &linearisation->equilibria);
}

json_t *prediction_make(Arena *arena, const Linearisation *linearisation,
                        PredictionOptions options) {
    const LinearLoop *loop = &linearisation->loop;
    Predictor predictor = {
        .arena = arena,
        .linearisation = linearisation,
        .loop = loop,
        .effort = options.effort > 0 ? options.effort : PREDICTION_EFFORT,
        .result = value_owned(arena, json_object()),
        .dde = json_object(),
    };
    Rightmost rightmost =
        loop->alpha_power > 0 ? judge_decreasing_step(&predictor) : judge_constant_step(&predictor);
    put_stationary(&predictor, rightmost.side);
    put_mean_square(&predictor, has_relative_noise(loop) ? NAN : rightmost.high);
    VaryingDelays varying = {0};
    if (varying_delays_play(arena, linearisation, predictor.effort, &varying))
        put_varying(&predictor, varying.verdict);
    put_delays(&predictor, &varying);
    put_root(&predictor);
    if (options.up_to != UP_TO_NO_SEARCH) {
        put_max_alpha(&predictor, predictor.result, linearisation->equation);
        put_max_alpha(&predictor, predictor.dde, equation_of_dde(linearisation->equation));
        DelaySearch search = {linearisation, options.up_to, predictor.effort, rightmost.side};
        stable_delays_put(arena, &search, predictor.result, predictor.dde);
    }
    json_object_set_new(predictor.result, "dde", predictor.dde);
    return predictor.result;
}

static bool is_quick_to_linearise(Arena *arena, const Scenario *scenario) {
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        if (scenario->evaluators[i].model.has_other_rows)
            return false;
    return linearisation_size(arena, scenario) <= LARGEST_BESIDE_RUN &&
           (scenario->problem->root_kind == ROOTS_AFFINE ||
            mean_field_open(arena, scenario->problem, solve_linear).jacobian_cost <=
                EFFORT_BESIDE_RUN);
}

bool prediction_mean_delays(const Scenario *scenario, const json_t *result, int64_t *delays) {
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        const json_t *figures = json_object_get(result, scenario->evaluators[i].model.role);
        double mean = value_to_number(json_object_get(json_object_get(figures, "delay"), "mean"));
        if (!(mean >= 0 && mean <= LONGEST_DELAY))
            return false;
        delays[i] = llround(mean);
    }
    return true;
}

json_t *prediction_beside_run(Arena *arena, const Scenario *scenario, const Equilibria *equilibria,
                              const int64_t *delays) {
    Linearisation linearisation;
    Failure too_big;
    if (!is_quick_to_linearise(arena, scenario) ||
        !linearisation_make_at(arena, scenario, equilibria, delays, &linearisation, &too_big))
        return NULL;
    return prediction_make(arena, &linearisation,
                           (PredictionOptions){UP_TO_NO_SEARCH, EFFORT_BESIDE_RUN});
}
