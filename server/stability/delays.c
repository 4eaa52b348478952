#include "stability/delays.h"

#include "formula/weight.h"
#include "loop/delay_profile.h"
#include "loop/iterate.h"
#include "loop/miniature.h"
#include "loop/timeline.h"

#include <stdlib.h>
#include <string.h>

static const double TIMELINE_STEP_COST = 40;
static const int64_t LONGEST_PERIOD = INT64_C(1) << 40;

void pick_log_add(PickLog *log, int64_t n, Pick pick) {
    pick = pick.count ? pick : (Pick){0};
    if (log->count && pick_repeats(pick, log->changes[log->count - 1].pick))
        return;
    if (!log->changes || log->count == log->capacity) {
        log->capacity = 2 * log->capacity + 16;
        log->changes = memory_resize(log->changes, log->capacity, sizeof *log->changes);
    }
    size_t bytes = (size_t)pick.count * sizeof *pick.list;
    if (pick.list)
        pick.list = memcpy(memory_resize(NULL, 1, bytes), pick.list, bytes);
    log->changes[log->count++] = (PickChange){n, pick};
}

void pick_log_drop(PickLog *log, size_t count) {
    for (size_t k = 0; k < count; k++)
        free((void *)log->changes[k].pick.list);
    log->count -= count;
    if (log->count)
        memmove(log->changes, log->changes + count, log->count * sizeof *log->changes);
}

void pick_log_free(void *log) {
    pick_log_drop(log, ((PickLog *)log)->count);
    free(((PickLog *)log)->changes);
}

static bool is_unplayed_trace(const Delays *delays, size_t i) {
    return delays->laws[i].kind == LAW_TRACE &&
           delay_follows_clock(&delays->scenario.evaluators[i].delay);
}

Delays delays_of_scenario(Arena *arena, const Scenario *scenario) {
    DelayLaw *laws = (DelayLaw *)delay_laws(arena, scenario);
    Delays delays = {*scenario, laws, delay_shares(arena, scenario),
                     .series = arena_new(arena, PickSeries, scenario->evaluator_count),
                     .clock_cost = timeline_clock_cost(scenario)};
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        if (is_unplayed_trace(&delays, i) && scenario->evaluators[i].model.count > 1) {
            laws[i].kind = LAW_OTHER;
            laws[i].reason = "each copy starts the trace at a place drawn for it";
        }
    if (scenario_follows_clock(scenario) && !latency_check_injectable(scenario, &(Failure){0}))
        delays.reason = "only real packets show what this latency does: use `lagloop run --netem`";
    return delays;
}

static void hold(EvaluatorPlan *plan, int64_t delay) {
    plan->delay = delay_bounded(&plan->delay, delay, delay);
    plan->delay.every = 0;
    plan->latency = plan->compute = (Latency){0};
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
        longest = max_i64(longest, pick_oldest(series.changes[k].pick));
    return longest;
}

// The weight that a step gives the evaluator's replies, on average.
static double share_in(PickSeries series, const double *weights, int64_t from, int64_t to) {
    double sum = 0;
    for (size_t k = 0; k < series.count; k++) {
        const PickChange *change = &series.changes[k];
        int64_t steps = (k + 1 < series.count ? change[1].n : to) - (k ? change->n : from);
        for (int32_t j = 0; j < change->pick.count; j++)
            sum += (double)steps * weights[pick_delay(change->pick, j)];
    }
    return sum / (double)(to - from);
}

// Copies that compute alike need only the mean of theirs.
static void find_shares(Arena *arena, const Delays *delays, size_t first, double *shares) {
    const EvaluatorPlan *plan = &delays->scenario.evaluators[first];
    const double *weights = weight_table(arena, plan->weight, 0, delay_reach(&plan->delay));
    size_t end = first + plan->model.count;
    double sum = 0;
    for (size_t i = first; i < end; i++)
        sum += shares[i] =
            share_in(delays->series[i], weights, delays->from, delays->from + delays->period);
    for (size_t i = first; !plan->model.shares && i < end; i++)
        shares[i] = sum / (double)plan->model.count;
}

// Whether every copy always used one reply, of the same age.
static bool is_steady(const PickSeries *parts, size_t count) {
    bool all = true;
    for (size_t i = 0; i < count; i++)
        all &= parts[i].count == 1 && parts[i].changes->pick.count == 1 &&
               longest_in(parts[i]) == longest_in(*parts);
    return all;
}

Delays delays_occurred(Arena *arena, const Scenario *scenario, const PickSeries *series,
                       int64_t from, int64_t to) {
    Scenario held = *scenario;
    EvaluatorPlan *plans = scenario_edit(arena, &held);
    PickSeries *parts = arena_new(arena, PickSeries, held.evaluator_count);
    FOR_EACH_GROUP(first, scenario) {
        if (!delay_follows_clock(&plans[first].delay))
            continue;
        size_t end = first + plans[first].model.count;
        int64_t longest = 0;
        for (size_t i = first; i < end; i++)
            longest = max_i64(longest, longest_in(parts[i] = cut(series[i], from, to)));
        for (size_t i = first; i < end; i++)
            hold(&plans[i], longest);
    }
    Delays delays = delays_of_scenario(arena, &held);
    DelayLaw *laws = (DelayLaw *)delays.laws;
    delays.series = parts;
    FOR_EACH_GROUP(first, scenario) {
        if (!parts[first].count)
            continue;
        size_t end = first + plans[first].model.count;
        bool is_fixed = is_steady(parts + first, end - first);
        for (size_t i = first; i < end; i++)
            if (is_fixed) {
                laws[i].first_request = delay_first_request(&scenario->evaluators[i].delay);
                parts[i].count = 0;
            } else {
                laws[i] = (DelayLaw){.kind = LAW_TRACE, .period = to - from};
            }
        if (is_fixed)
            continue;
        delays.from = from;
        delays.period = to - from;
        find_shares(arena, &delays, first, (double *)delays.shares);
    }
    return delays;
}

void delays_keep_last(Arena *arena, Delays *delays, int64_t steps) {
    size_t count = delays->scenario.evaluator_count;
    if (steps >= delays->period)
        return;
    PickSeries *series = arena_copy(arena, delays->series, count * sizeof *series);
    DelayLaw *laws = arena_copy(arena, delays->laws, count * sizeof *laws);
    delays->from += delays->period - steps;
    delays->period = steps;
    for (size_t i = 0; i < count; i++)
        if (series[i].count) {
            series[i] = cut(series[i], delays->from, delays->from + steps);
            laws[i].period = steps;
        }
    delays->series = series;
    delays->laws = laws;
}

Pick delays_repeat(const Delays *delays, size_t evaluator, int64_t n, size_t *place) {
    const PickSeries *series = &delays->series[evaluator];
    int64_t step = n % delays->period;
    if (step == 0)
        *place = 0;
    else if (*place + 1 < series->count && series->changes[*place + 1].n <= delays->from + step)
        ++*place;
    return series->changes[*place].pick;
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
    FOR_EACH_GROUP(i, &delays->scenario) {
        const DelayRule *rule = &delays->scenario.evaluators[i].delay;
        const DelayLaw *law = &delays->laws[i];
        if (law->period && (law->kind == LAW_TRACE || !delays->period))
            period = common_period(period, law->period);
        if (rule->every > 1 && !delays->period)
            period = common_period(period, rule->every);
    }
    return period;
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
    Miniature each = miniature_make(arena, scenario, NULL, 0); // only lone evaluators repeat
    scenario_drop_outages(arena, &each.scenario);
    Timeline timeline = timeline_open(arena, &each.scenario, injector_tables(arena, &each.scenario),
                                      (Paths){.lanes = 1});
    PickLog *logs = arena_new(arena, PickLog, scenario->evaluator_count);
    for (int64_t n = -lead_in; n < period; n++) {
        timeline_step(&timeline);
        for (size_t i = 0; n >= 0 && i < each.scenario.evaluator_count; i++)
            if (is_unplayed_trace(delays, each.originals[i]))
                pick_log_add(&logs[each.originals[i]], n, timeline_pick(&timeline, i, 0));
    }
    EvaluatorPlan *plans = scenario_edit(arena, scenario);
    PickSeries *series =
        arena_copy(arena, delays->series, scenario->evaluator_count * sizeof *series);
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        if (logs[i].count) {
            arena_defer(arena, pick_log_free, &logs[i]);
            series[i] = (PickSeries){logs[i].changes, logs[i].count};
            hold(&plans[i], longest_in(series[i]));
        }
    delays->series = series;
    delays->period = period;
    return true;
}

bool delays_are_fixed(const Delays *delays) {
    bool all = true;
    FOR_EACH_GROUP(i, &delays->scenario)
        all &= delays->laws[i].kind == LAW_FIXED;
    return all;
}

bool delays_is_random(const Delays *delays, size_t evaluator) {
    const DelayLaw *law = &delays->laws[evaluator];
    Scenario sources =
        law->is_coupled ? delays->scenario : scenario_of_group(&delays->scenario, evaluator);
    return law->kind != LAW_FIXED && law->kind != LAW_TRACE && timeline_differs_by_lane(&sources);
}

bool delays_are_random(const Delays *delays) {
    bool any = false;
    FOR_EACH_GROUP(i, &delays->scenario)
        any |= delays_is_random(delays, i);
    return any;
}

bool delays_have_states(const Delays *delays) {
    bool all = true;
    FOR_EACH_GROUP(i, &delays->scenario)
        all &= delays->laws[i].states > 0;
    return all;
}

int64_t delays_longest(const Delays *delays, size_t evaluator) {
    const DelayLaw *law = &delays->laws[evaluator];
    int64_t longest = law->states ? 0 : iterate_reach_of(&delays->scenario.evaluators[evaluator]);
    for (size_t state = 0; state < law->states; state++)
        longest = max_i64(longest, law->delays[state]);
    return longest;
}

int64_t delays_reach(const Delays *delays) {
    int64_t reach = 0;
    FOR_EACH_GROUP(i, &delays->scenario)
        reach = max_i64(reach, delays_longest(delays, i));
    return reach;
}
