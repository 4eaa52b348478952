#include "loop/timeline.h"

// An exact delay's latency changes no number by itself, but it can hold the other's steps up.
static bool latency_matters(const Scenario *scenario, size_t i) {
    return scenario_follows_clock(scenario) &&
           latency_longest(&scenario->evaluators[i].latency) > 0;
}

static bool is_timed(const Scenario *scenario, size_t i) {
    return !delay_is_fixed(&scenario->evaluators[i].delay) || latency_matters(scenario, i);
}

static bool is_random(const DelayRule *rule) {
    return rule->kind == DELAY_DRAWN && !delay_is_fixed(rule) && !delay_is_cycle(rule);
}

bool timeline_differs_by_lane(const Scenario *scenario) {
    FOR_EACH_GROUP(i, scenario) {
        const EvaluatorPlan *plan = &scenario->evaluators[i];
        if (is_random(&plan->delay) ||
            (latency_matters(scenario, i) && !latency_is_steady(&plan->latency)))
            return true;
    }
    return false;
}

static void send(Timeline *timeline, size_t feed, int64_t k) {
    injector_draw(&timeline->injectors[feed], k, timeline->now, timeline->added);
    schedule_answer(&timeline->schedule, feed, timeline->now, timeline->added);
}

Timeline timeline_open(Arena *arena, const Scenario *scenario, const Nanoseconds *const *tables,
                       Paths paths) {
    bool by_lane = timeline_differs_by_lane(scenario);
    size_t lanes = paths.lanes = by_lane ? paths.lanes : 1, first = 0;
    size_t end = scenario->evaluator_count;
    Timeline timeline = {.scenario = scenario,
                         .lanes = lanes,
                         .by_lane = by_lane,
                         .picks = arena_allocate(arena, end * lanes, sizeof(Pick)),
                         .now = arena_new(arena, Nanoseconds, lanes),
                         .added = arena_new(arena, Nanoseconds, lanes)};
    for (size_t at = 0; at < end * lanes; at++)
        timeline.picks[at] = pick_one(scenario->evaluators[at / lanes].delay.hi);
    while (first < end && !is_timed(scenario, first))
        first++;
    while (end > first && !is_timed(scenario, end - 1))
        end--;
    Scenario timed = {.tick = scenario->tick,
                      .evaluator_count = end - first,
                      .evaluators = scenario->evaluators + first};
    timeline.injectors = arena_new(arena, Injector, timed.evaluator_count);
    timeline.draws = arena_new(arena, DelayDraws, timed.evaluator_count);
    for (size_t feed = 0; feed < timed.evaluator_count; feed++) {
        timeline.injectors[feed] =
            injector_open(arena, &timed.evaluators[feed], tables[first + feed], paths);
        timeline.draws[feed] = draws_open(arena, &timed.evaluators[feed], paths);
    }
    timeline.first_timed = first;
    timeline.schedule = schedule_open(arena, &timed, lanes);
    for (size_t feed = 0; feed < timed.evaluator_count; feed++)
        for (int64_t k = timeline.schedule.feeds[feed].first; k < 0; k++)
            send(&timeline, feed, k);
    return timeline;
}

void timeline_step(Timeline *timeline) {
    Schedule *schedule = &timeline->schedule;
    if (!schedule->feed_count)
        return;
    for (size_t feed = 0; feed < schedule->feed_count; feed++) {
        send(timeline, feed, schedule->n);
        draws_pick(&timeline->draws[feed], schedule->n, schedule->feeds[feed].awaited);
    }
    schedule_ready_at(schedule, timeline->now);
    schedule_step(schedule, timeline->now,
                  timeline->picks + timeline->first_timed * timeline->lanes);
}

void timeline_copy_lane(Timeline *timeline, size_t from, size_t to) {
    if (!timeline->by_lane)
        return;
    timeline->now[to] = timeline->now[from];
    schedule_copy_lane(&timeline->schedule, from, to);
    for (size_t feed = 0; feed < timeline->schedule.feed_count; feed++) {
        injector_copy_lane(&timeline->injectors[feed], from, to);
        draws_copy_lane(&timeline->draws[feed], from, to);
    }
}
