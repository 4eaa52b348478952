#include "predict/predict.h"

#include "predict/estimate.h"
#include "predict/forecast.h"
#include "predict/mean_path.h"
#include "predict/stable_alphas.h"
#include "predict/stable_delays.h"

enum { PATHS_FROM_A_SADDLE = 256 };
static const double PATH_SHARE = 0.005, SADDLE_SHARE = 0.05, AVERAGE_SHARE = 0.1; // of the effort
static const double EFFORT_BESIDE = 3e8;

static PathEnds ends_at(const Judge *judge, size_t index) {
    size_t *settled = arena_new(judge->arena, size_t, judge->equilibria->points.count);
    settled[index] = 1;
    return (PathEnds){1, 0, settled, false};
}

// A path with no noise can stay on a saddle, from which only real ones show the ways down.
static PathEnds find_ends(const Judge *judge, MeanPath path) {
    PathEnds ends = judge_path(judge, path.end);
    Sample sample;
    for (size_t i = 0; i < judge->equilibria->points.count; i++)
        if (ends.settled[i] && !judge->can_hold[i] &&
            estimate_sample(judge->arena, judge, judge_linearise(judge, i), judge->delays.scenario,
                            PATHS_FROM_A_SADDLE, SADDLE_SHARE * judge->effort, &sample) &&
            sample.ends.diverged < sample.ends.paths) {
            sample.ends.diverged = 0;
            return sample.ends;
        }
    return ends;
}

PathEnds predict_ends(const Judge *judge) {
    return find_ends(judge, mean_path_follow(judge->arena, judge, PATH_SHARE * judge->effort));
}

static Forecast forecast_at(const Judge *judge, const Verdict *verdict) {
    const char *reason = judge_obstacle(judge, verdict->ruling.index);
    if (!reason && verdict->diverged > 0)
        reason = "the run is expected to diverge before its last step";
    Forecast forecast = {.bias_offset = NAN, .feedback.value = NAN};
    if (verdict->ruling.index == NOWHERE || judge_obstacle(judge, verdict->ruling.index))
        forecast.floor.figure = (Figure){NAN, verdict->ruling.rates.mean_square.reason};
    else
        forecast = forecast_make(judge, &verdict->ruling, judge->effort, !verdict->diverged);
    if (reason)
        forecast.mean_square = (MeanSquareFigure){.figure = {NAN, reason}};
    return forecast;
}

// A linear loop has one equilibrium, and its path is followed only if it may diverge.
static void judge_loop(Arena *arena, FixedLoop *fixed, Prediction *prediction) {
    const Judge *judge = &fixed->judge;
    Verdict *verdict = &prediction->verdict;
    bool is_linear = fixed->scenario->problem->root_kind == ROOTS_AFFINE;
    bool follows_path = !is_linear || fixed->scenario->alpha.power > 0;
    MeanPath path = {.peak_error = NAN};
    if (follows_path)
        path = mean_path_follow(arena, judge, PATH_SHARE * judge->effort);
    *verdict =
        judge_verdict(judge, follows_path ? find_ends(judge, path) : ends_at(judge, fixed->index));
    prediction->peak_error = path.peak_error;
    prediction->forecast = forecast_at(judge, verdict);
    bool is_bounded = prediction->forecast.is_bounded && !judge->equilibria->free_count;
    if (!follows_path && !is_bounded && verdict->kind != VERDICT_UNSTABLE &&
        !mean_path_follow(arena, judge, PATH_SHARE * judge->effort).end) {
        verdict_note_divergence(verdict, 1);
        prediction->forecast = forecast_at(judge, verdict);
    }
    fixed_loop_move(arena, fixed, verdict->ruling.index);
}

// As alpha tends to 0 so does every tau, and the ODE decides.
static void judge_dde(Arena *arena, const FixedLoop *fixed, Complex guess, Prediction *prediction) {
    Equation dde = equation_of_dde(fixed->equation);
    if (fixed->scenario->alpha.power > 0)
        dde.delays = arena_doubles(arena, (size_t)dde.term_count);
    Rightmost rightmost = roots_rightmost(&dde, guess, &(Effort){fixed->judge.effort});
    prediction->dde = rate_of_root(arena, rightmost, dde.alpha);
    prediction->dde_root = rightmost.root / dde.alpha;
    prediction->tau = dde.alpha * equation_delay(&dde, dde.varied);
}

// The searches would meet the line's own roots on the boundary everywhere.
static void decline_searches(Arena *arena, const FixedLoop *fixed, Prediction *prediction) {
    Intervals none = {.reason = "not searched across this line of roots: use `lagloop sweep`"};
    AlphaLimits alphas = {none, {NAN, none.reason}, {NAN, none.reason}};
    DelayWindows windows = {fixed->varied, .steps = none, .dde = none, .wrongly_stable = none};
    prediction->alphas = arena_copy(arena, &alphas, sizeof alphas);
    prediction->windows = arena_copy(arena, &windows, sizeof windows);
}

Prediction predict_loop(Arena *arena, FixedLoop *fixed, int64_t up_to) {
    Prediction prediction = {.scenario = fixed->scenario,
                             .delays = fixed->delays,
                             .refusal = fixed->refusal,
                             .delays_vary = !delays_are_fixed(&fixed->judge.delays)};
    judge_loop(arena, fixed, &prediction);
    const Linearisation *linearisation = judge_linearise(&fixed->judge, fixed->index);
    const Rates *rates = &prediction.verdict.ruling.rates;
    if (prediction.delays_vary) {
        prediction.fixed_verdict = judge_verdict(&fixed->held, ends_at(&fixed->held, fixed->index));
        prediction.fixed_forecast = forecast_at(&fixed->held, &prediction.fixed_verdict);
        rates = &prediction.fixed_verdict.ruling.rates;
    }
    if (fixed->scenario->averages)
        prediction.averaged = estimate_averaged(&fixed->judge, &prediction.verdict.ruling,
                                                AVERAGE_SHARE * fixed->judge.effort);
    prediction.root = linearisation_root(linearisation);
    if (fixed->scenario->problem->type->score) {
        const double *point = vector_difference(arena, linearisation->point, NULL,
                                                fixed->scenario->problem->dimension);
        prediction.score = mean_field_score(linearisation->equilibria->mean_field, point);
        prediction.test = mean_field_test(linearisation->equilibria->mean_field, point);
    }
    judge_dde(arena, fixed, rates->root, &prediction);
    if (up_to != UP_TO_NO_SEARCH && linearisation->equilibria->is_coupled) {
        decline_searches(arena, fixed, &prediction);
    } else if (up_to != UP_TO_NO_SEARCH) {
        prediction.alphas = stable_alphas_find(arena, fixed);
        prediction.windows = stable_delays_find(arena, fixed, up_to, rates->growth.side);
    }
    return prediction;
}

bool predict_beside(const Judge *judge, const Verdict *verdict, const int64_t *delays,
                    QuickPrediction *expectation) {
    Judge quick = *judge;
    size_t index = verdict->ruling.index;
    if (index == NOWHERE || judge_obstacle(judge, index))
        return false;
    expectation->verdict = verdict->ruling;
    if (delays) {
        quick =
            judge_under(judge->arena, judge, delays_held(judge->arena, judge->scenario, delays));
        quick.effort = EFFORT_BESIDE;
        if (judge_obstacle(&quick, index))
            return false;
        expectation->verdict = judge_verdict(&quick, ends_at(judge, index)).ruling;
    }
    expectation->forecast = forecast_make(&quick, &expectation->verdict, EFFORT_BESIDE, false);
    return expectation->verdict.kind != VERDICT_NONE;
}
