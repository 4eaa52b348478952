#include "predict/estimate.h"

#include "loop/iterate.h"
#include "stability/tails.h"

enum { MIN_PATHS = 16, FIRST_PATHS = 32, MAX_PATHS = 4096, DELAYS_TO_SETTLE = 8 };
static const double TIME_CONSTANTS_TO_SETTLE = 6, PRECISION = 0.01;
static const uint64_t SEED = 0x70726564696374;

static double path_cost(const Linearisation *linearisation, const Scenario *scenario) {
    double p = (double)scenario->problem->dimension, step = p;
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        const EvaluatorPlan *plan = &scenario->evaluators[i];
        step += 2 * p + linearisation_reply_cost(linearisation, i) +
                (plan->gain.columns ? p * p / 4 : 0) + (delay_is_fixed(&plan->delay) ? 0 : 8);
    }
    return step * (double)(scenario->steps + iterate_reach(scenario));
}

bool estimate_sample(Arena *arena, const Judge *judge, const Linearisation *linearisation,
                     Scenario scenario, size_t most, double effort, Sample *sample) {
    double affordable = effort / path_cost(linearisation, &scenario);
    size_t paths = (size_t)fmin(affordable, (double)most), traces = 0;
    Latency *traced = NULL;
    EvaluatorPlan *plans = scenario_edit(arena, &scenario);
    for (size_t i = 0; i < scenario.evaluator_count; i++)
        if (scenario.evaluators[i].latency.trace && ++traces)
            traced = &plans[i].latency;
    if (traces == 1 && (double)traced->trace_length <= affordable) {
        traced->starts_in_turn = true;
        paths = max_size(paths / traced->trace_length, 1) * traced->trace_length;
    }
    scenario.seed = SEED;
    return !judge->delays.reason && affordable >= MIN_PATHS &&
           sample_draw(arena, arena_copy(arena, &scenario, sizeof scenario), judge,
                       (SampleOptions){paths, .threads = 1}, sample, &(Failure){0});
}

static RunningMoments squares_of(const Scenario *scenario, const Sample *sample) {
    return scenario->averages ? sample->totals.averaged.square : sample->totals.mean_square;
}

// Of the mean theta if the scenario averages.
static MeanSquareFigure mean_square_of(const Judge *judge, const LocalVerdict *local,
                                       Scenario scenario, double effort) {
    const Linearisation *linearisation = judge_linearise(judge, local->index);
    Arena arena = {0};
    Sample sample;
    bool ok = estimate_sample(&arena, judge, linearisation, scenario, FIRST_PATHS, effort, &sample);
    RunningMoments first = ok ? squares_of(&scenario, &sample) : (RunningMoments){0};
    double wanted = pow(running_moments_deviation(first) / (PRECISION * first.mean), 2);
    if (ok && !sample.totals.diverged && wanted > first.count && first.count >= FIRST_PATHS)
        ok = estimate_sample(&arena, judge, linearisation, scenario,
                             (size_t)fmin(2 * wanted, MAX_PATHS), effort, &sample);
    arena_free(&arena);
    if (!ok || sample.totals.diverged || sample.totals.missed)
        return (MeanSquareFigure){.figure = {NAN, !ok ? "it is past predict's limit on work and "
                                                        "memory: use `lagloop simulate`"
                                                  : sample.totals.diverged
                                                      ? "it has no exact method, and some sample "
                                                        "paths diverged"
                                                      : ROOT_MISSED}};
    RunningMoments squares = squares_of(&scenario, &sample);
    return (MeanSquareFigure){{squares.mean, NULL},
                              running_moments_standard_error(squares),
                              tails_hide_mean(judge, local, &scenario, squares)};
}

MeanSquareFigure estimate_mean_square(const Judge *judge, const LocalVerdict *local,
                                      double effort) {
    Scenario scenario = judge->delays.scenario;
    scenario.averages = false;
    return mean_square_of(judge, local, scenario, effort);
}

MeanSquareFigure estimate_averaged(const Judge *judge, const LocalVerdict *local, double effort) {
    const char *reason =
        judge->equilibria->no_root ? judge->equilibria->no_root : judge->delays.reason;
    if (!reason)
        reason = judge_obstacle(judge, local->index);
    return reason ? (MeanSquareFigure){.figure = {NAN, reason}}
                  : mean_square_of(judge, local, judge->delays.scenario, effort);
}

// From the equilibrium, with a first half that is long enough to settle in.
MeanSquareFigure estimate_floor(const Judge *judge, const LocalVerdict *local, double effort) {
    const Linearisation *linearisation = judge_linearise(judge, local->index);
    Arena arena = {0};
    Scenario scenario = judge->delays.scenario;
    scenario.averages = false;
    double settling = fmax(TIME_CONSTANTS_TO_SETTLE / fabs(local->rates.mean_square.value),
                           DELAYS_TO_SETTLE * (double)(iterate_reach(&scenario) + 1));
    scenario.start.vector =
        vector_difference(&arena, linearisation->point, NULL, scenario.problem->dimension);
    scenario.steps =
        (int64_t)fmin(fmax(2 * settling, (double)delays_period(&judge->delays) / 4), 1e15);
    MeanSquareFigure floor = mean_square_of(judge, local, scenario, effort);
    arena_free(&arena);
    return floor;
}
