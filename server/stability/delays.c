#include "stability/delays.h"

#include "loop/timeline.h"

#include <stdlib.h>
#include <string.h>

static const double TIMELINE_STEP_COST = 40;
static const int64_t LONGEST_PERIOD = INT64_C(1) << 40;

void pick_log_add(PickLog *log, int64_t n, Pick pick) {
    const PickChange *last = log->count ? &log->changes[log->count - 1] : NULL;
    if (last && last->count == pick.count && (last->delay == pick.delay || !pick.count))
        return;
    if (log->count == log->capacity) {
        log->capacity = 2 * log->capacity + 16;
        log->changes = memory_resize(log->changes, log->capacity, sizeof *log->changes);
    }
    log->changes[log->count++] = (PickChange){n, pick.count ? pick.delay : 0, pick.count};
}

Delays delays_of_scenario(Arena *arena, const Scenario *scenario) {
    Delays delays = {*scenario, delay_laws(arena, scenario),
                     .series = arena_new(arena, PickSeries, scenario->evaluator_count)};
    if (scenario_follows_clock(scenario) && !latency_check_injectable(scenario, &(Failure){0}))
        delays.reason = "only real packets show what this latency does: use `lagloop run --netem`";
    return delays;
}

static void hold(EvaluatorPlan *plan, int64_t delay) {
    plan->delay = delay_bounded(&plan->delay, delay, delay);
    plan->latency = (Latency){0};
}

Delays delays_held(Arena *arena, const Scenario *scenario, const int64_t *delays) {
    Scenario held = *scenario;
    EvaluatorPlan *plans = scenario_edit(arena, &held);
    for (size_t i = 0; i < held.evaluator_count; i++)
        hold(&plans[i], delays[scenario_group_of(scenario, i)]);
    return delays_of_scenario(arena, &held);
}

static PickSeries cut(PickSeries series, int64_t from, int64_t to) {
    for (; series.count > 1 && series.changes[1].n <= from; series.count--)
        series.changes++;
    while (series.count > 1 && series.changes[series.count - 1].n >= to)
        series.count--;
    return series;
}

static int64_t longest_in(PickSeries series) {
    int64_t longest = 0;
    for (size_t k = 0; k < series.count; k++)
        longest = max_i64(longest, series.changes[k].delay + series.changes[k].count - 1);
    return longest;
}

Delays delays_occurred(Arena *arena, const Scenario *scenario, const PickSeries *series,
                       int64_t from, int64_t to) {
    Scenario held = *scenario;
    EvaluatorPlan *plans = scenario_edit(arena, &held);
    PickSeries *parts = arena_new(arena, PickSeries, held.evaluator_count);
    for (size_t i = 0; i < held.evaluator_count; i++)
        if (delay_follows_clock(&scenario->evaluators[i].delay)) {
            parts[i] = cut(series[i], from, to);
            hold(&plans[i], longest_in(parts[i]));
        }
    for (size_t i = 0; i < held.evaluator_count; i++) { // copies no longer share a delay
        plans[i].model.copy = 0;
        plans[i].model.count = 1;
    }
    Delays delays = delays_of_scenario(arena, &held);
    DelayLaw *laws = arena_copy(arena, delays.laws, held.evaluator_count * sizeof *laws);
    delays.laws = laws;
    delays.series = parts;
    for (size_t i = 0; i < held.evaluator_count; i++)
        if (parts[i].count > 1 || (parts[i].count && parts[i].changes->count != 1)) {
            laws[i] = (DelayLaw){.kind = LAW_TRACE, .period = to - from};
            delays.from = from;
            delays.period = to - from;
        } else if (parts[i].count) {
            laws[i].first_request = delay_first_request(&scenario->evaluators[i].delay);
            parts[i].count = 0;
        }
    return delays;
}

static int64_t common_period(int64_t a, int64_t b) {
    int64_t divisor = a;
    for (int64_t rest = b, next; rest; divisor = rest, rest = next)
        next = divisor % rest;
    int64_t rest = a ? a / divisor : 1;
    return (double)rest * (double)b < (double)LONGEST_PERIOD ? rest * b : LONGEST_PERIOD;
}

int64_t delays_period(const Delays *delays) {
    int64_t period = 0;
    for (size_t i = 0; i < delays->scenario.evaluator_count; i++) {
        const DelayRule *rule = &delays->scenario.evaluators[i].delay;
        if (delays->laws[i].kind == LAW_TRACE)
            period = common_period(period, delays->laws[i].period);
        else if (delay_is_cycle(rule) && !delays->period)
            period = common_period(period, (int64_t)rule->values->count);
    }
    return period;
}

static bool is_unplayed_trace(const Delays *delays, size_t i) {
    return delays->laws[i].kind == LAW_TRACE &&
           delay_follows_clock(&delays->scenario.evaluators[i].delay);
}

bool delays_play_traces(Arena *arena, Delays *delays, Effort *effort) {
    Scenario *scenario = &delays->scenario;
    int64_t lead_in = 0, period = delays_period(delays);
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        if (is_unplayed_trace(delays, i))
            lead_in = max_i64(lead_in, 1 + scenario->evaluators[i].delay.hi);
    if (!lead_in)
        return true;
    if ((double)period * sizeof(PickChange) > MAX_ANALYSIS_BYTES ||
        !effort_spend(effort, TIMELINE_STEP_COST * (double)(lead_in + period)))
        return false;
    Timeline timeline = timeline_open(arena, arena_copy(arena, scenario, sizeof *scenario),
                                      injector_tables(arena, scenario), (Paths){.lanes = 1});
    PickLog *logs = arena_new(arena, PickLog, scenario->evaluator_count);
    for (int64_t n = -lead_in; n < period; n++) {
        timeline_step(&timeline);
        for (size_t i = 0; n >= 0 && i < scenario->evaluator_count; i++)
            if (is_unplayed_trace(delays, i))
                pick_log_add(&logs[i], n, timeline_pick(&timeline, i, 0));
    }
    EvaluatorPlan *plans = scenario_edit(arena, scenario);
    PickSeries *series =
        arena_copy(arena, delays->series, scenario->evaluator_count * sizeof *series);
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        if (logs[i].count) {
            arena_defer(arena, free, logs[i].changes);
            series[i] = (PickSeries){logs[i].changes, logs[i].count};
            hold(&plans[i], longest_in(series[i]));
        }
    delays->series = series;
    delays->period = period;
    return true;
}

bool delays_are_fixed(const Delays *delays) {
    bool all = true;
    for (size_t i = 0; i < delays->scenario.evaluator_count; i++)
        all &= delays->laws[i].kind == LAW_FIXED;
    return all;
}

bool delays_are_random(const Delays *delays) {
    bool any = false;
    FOR_EACH_GROUP(i, &delays->scenario) {
        LawKind kind = delays->laws[i].kind;
        any |= kind == LAW_OTHER ? timeline_differs_by_lane(&delays->scenario)
                                 : kind != LAW_FIXED && kind != LAW_TRACE &&
                                       !delay_is_cycle(&delays->scenario.evaluators[i].delay);
    }
    return any;
}

bool delays_have_states(const Delays *delays) {
    bool all = true;
    for (size_t i = 0; i < delays->scenario.evaluator_count; i++)
        all &= delays->laws[i].states > 0;
    return all;
}

int64_t delays_longest(const Delays *delays, size_t evaluator) {
    const DelayLaw *law = &delays->laws[evaluator];
    int64_t longest = law->states ? 0 : delays->scenario.evaluators[evaluator].delay.hi;
    for (size_t state = 0; state < law->states; state++)
        longest = max_i64(longest, law->delays[state]);
    return longest;
}
