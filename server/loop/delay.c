#include "loop/delay.h"

#include "loop/injector.h"

enum { MIN_MEASURED_BOUND = 100 };

Random delay_draws_open(Arena *arena, const EvaluatorPlan *plan, Paths paths) {
    return random_open(arena,
                       (RandomStream){paths, plan->model.stream, RANDOM_DELAY, RANDOM_UNIFORM}, 1);
}

void delay_draw(const DelayRule *rule, Random *draws, int64_t n, int64_t *restrict delays) {
    if (rule->kind != DELAY_DRAWN)
        return;
    const double *uniform = random_draw(draws, n);
    for (size_t lane = 0; lane < draws->stream.paths.lanes; lane++)
        delays[lane] = rule->lo + (int32_t)(uniform[lane] * (double)(rule->hi - rule->lo + 1));
}

static bool bound(Scenario *scenario, size_t i, Nanoseconds probed, DelayChooser *choose,
                  Failure *failure) {
    EvaluatorPlan *plan = &scenario->evaluators[i];
    // Probes have met real latency, but too few of them to have met its longest.
    Nanoseconds modelled = latency_longest(&plan->latency), tick = scenario->tick;
    Nanoseconds longest = plan->latency.is_real ? max_i64(probed, modelled) : probed + modelled;
    int64_t hi = max_i64(MIN_MEASURED_BOUND, (2 * longest + tick - 1) / tick);
    if (hi > LONGEST_DELAY)
        return refuse(
            failure,
            "a round trip of %g s needs a delay over the limit of %d steps: lengthen the tick",
            seconds_from(longest), LONGEST_DELAY);
    if (plan->delay.kind == DELAY_AUTO)
        return choose(scenario, i, longest / tick, failure);
    plan->delay = (DelayRule){DELAY_BOUNDED, 0, hi, plan->delay.use_each};
    return true;
}

bool delay_bound_all(Scenario *scenario, const Nanoseconds *probed, DelayChooser *choose,
                     Failure *failure) {
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        const EvaluatorPlan *plan = &scenario->evaluators[i];
        if (delay_lacks_bounds(&plan->delay) && !bound(scenario, i, probed[i], choose, failure))
            return failure_wrap(failure, "%s: %s.delay", scenario->name, plan->model.role);
    }
    return true;
}
