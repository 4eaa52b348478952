#include "loop/delay.h"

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
    plan->delay = delay_bounded(&plan->delay, 0, hi);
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
