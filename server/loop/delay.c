#include "loop/delay.h"

#include "formula/weight.h"
#include "loop/injector.h"

enum { MIN_MEASURED_BOUND = 100 };

double delay_reply_share(const DelayRule *rule) {
    const DelayValues *values = rule->values;
    if (!values || !values->has_null)
        return 1;
    double share = 0;
    for (size_t i = 0; i < values->count; i++)
        if (values->delays[i] != NO_REPLY)
            share += values->chances ? values->chances[i] : 1 / (double)values->count;
    return share;
}

bool delay_choose_least(const Scenario *scenario, size_t i, int64_t least, int64_t *delay,
                        Failure *failure) {
    (void)scenario, (void)i, (void)failure;
    *delay = least;
    return true;
}

static void bound_group(EvaluatorPlan *first, int64_t lo, int64_t hi) {
    for (EvaluatorPlan *plan = first; plan < first + first->model.count; plan++)
        plan->delay = delay_bounded(&plan->delay, lo, hi);
}

void delay_bound(Arena *arena, Scenario *scenario, size_t i, int64_t lo, int64_t hi) {
    bound_group(scenario_edit(arena, scenario) + scenario_group_of(scenario, i), lo, hi);
}

// The plan is the scenario's own.
static bool bound(const Scenario *scenario, EvaluatorPlan *plan, Nanoseconds probed,
                  DelayChooser *choose, Failure *failure) {
    // Probes have met real latency, but too few of them to have met its longest.
    Nanoseconds modelled = latency_longest(&plan->latency), tick = scenario->tick;
    Nanoseconds longest = plan->latency.is_real ? max_i64(probed, modelled) : probed + modelled;
    longest += latency_longest(&plan->compute) + latency_sending_time(plan);
    int64_t hi = max_i64(MIN_MEASURED_BOUND, (2 * longest + tick - 1) / tick);
    if (hi > LONGEST_DELAY)
        return refuse(
            failure,
            "a round trip of %g s needs a delay over the limit of %d steps: lengthen the tick",
            seconds_from(longest), LONGEST_DELAY);
    bool is_auto = plan->delay.kind == DELAY_AUTO;
    if (is_auto &&
        !choose(scenario, (size_t)(plan - scenario->evaluators), longest / tick, &hi, failure))
        return false;
    bound_group(plan, is_auto ? hi : 0, hi);
    return true;
}

bool delay_bound_all(Arena *arena, Scenario *scenario, const Nanoseconds *probed,
                     DelayChooser *choose, Failure *failure) {
    EvaluatorPlan *plans = scenario_edit(arena, scenario);
    FOR_EACH_GROUP(i, scenario) {
        EvaluatorPlan *plan = &plans[i];
        if (!delay_lacks_bounds(&plan->delay))
            continue;
        Nanoseconds slowest = 0;
        for (size_t copy = 0; probed && copy < plan->model.count; copy++)
            slowest = max_i64(slowest, probed[i + copy]);
        if (!bound(scenario, plan, slowest, choose, failure))
            return failure_wrap(failure, "%s: %s.delay", scenario->name, plan->key);
        if (!weight_check(plan->weight, plan->delay.lo, delay_reach(&plan->delay), failure))
            return failure_wrap(failure, "%s: %s.weight", scenario->name, plan->key);
    }
    return true;
}
