#include "ensemble/timeline.h"

#include "loop/delay.h"

static bool follows_clock(const EvaluatorPlan *plan) {
    return plan->delay.kind == DELAY_BOUNDED && plan->delay.lo < plan->delay.hi;
}

// An exact delay's latency changes no number by itself, but it can hold the other's steps up.
static bool is_timed(const Scenario *scenario, size_t i) {
    bool any_follows = false;
    for (size_t j = 0; j < scenario->evaluator_count; j++)
        any_follows |= follows_clock(&scenario->evaluators[j]);
    const EvaluatorPlan *plan = &scenario->evaluators[i];
    return follows_clock(plan) || (any_follows && latency_longest(&plan->latency) > 0);
}

bool timeline_differs_by_lane(const Scenario *scenario) {
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        const EvaluatorPlan *plan = &scenario->evaluators[i];
        if ((plan->delay.kind == DELAY_DRAWN && !delay_is_fixed(&plan->delay)) ||
            (is_timed(scenario, i) && !latency_is_steady(&plan->latency)))
            return true;
    }
    return false;
}

static void send(Timeline *timeline, size_t feed, int64_t k) {
    injector_draw(&timeline->injectors[feed], k, timeline->now, timeline->added);
    for (size_t lane = 0; lane < timeline->lanes; lane++)
        schedule_answer(&timeline->schedules[lane].feeds[feed],
                        timeline->now[lane] + timeline->added[lane]);
}

Timeline timeline_open(Arena *arena, const Scenario *scenario, const Nanoseconds *const *tables,
                       Paths paths) {
    bool by_lane = timeline_differs_by_lane(scenario);
    size_t lanes = paths.lanes = by_lane ? paths.lanes : 1;
    Timeline timeline = {.scenario = scenario,
                         .lanes = lanes,
                         .by_lane = by_lane,
                         .picks = arena_new(arena, Pick, MOST_EVALUATORS * lanes),
                         .schedules = arena_new(arena, Schedule, lanes),
                         .now = arena_new(arena, Nanoseconds, lanes),
                         .added = arena_new(arena, Nanoseconds, lanes)};
    Scenario timed = {.tick = scenario->tick};
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        const EvaluatorPlan *plan = &scenario->evaluators[i];
        for (size_t lane = 0; lane < lanes; lane++)
            timeline.picks[i * lanes + lane] = (Pick){(int32_t)plan->delay.hi, 1};
        timeline.draws[i] = delay_draws_open(arena, plan, paths);
        if (!is_timed(scenario, i))
            continue;
        timeline.injectors[timeline.timed_count] = injector_open(arena, plan, tables[i], paths);
        timeline.timed[timeline.timed_count++] = i;
        timed.evaluators[timed.evaluator_count++] = *plan;
    }
    for (size_t lane = 0; lane < lanes; lane++)
        timeline.schedules[lane] = schedule_open(arena, &timed);
    for (size_t feed = 0; feed < timeline.timed_count; feed++)
        for (int64_t k = timeline.schedules->feeds[feed].first; k < 0; k++)
            send(&timeline, feed, k);
    return timeline;
}

static void draw_delays(Timeline *timeline) {
    for (size_t i = 0; i < timeline->scenario->evaluator_count; i++) {
        const DelayRule rule = timeline->scenario->evaluators[i].delay;
        if (rule.kind != DELAY_DRAWN)
            continue;
        const double *uniform = random_draw(&timeline->draws[i], timeline->n);
        for (size_t lane = 0; lane < timeline->lanes; lane++)
            timeline->picks[i * timeline->lanes + lane].delay =
                (int32_t)delay_drawn(&rule, uniform[lane]);
    }
}

void timeline_step(Timeline *timeline) {
    size_t lanes = timeline->lanes;
    draw_delays(timeline);
    for (size_t feed = 0; feed < timeline->timed_count; feed++) {
        send(timeline, feed, timeline->n);
        for (size_t lane = 0; timeline->schedules->feeds[feed].is_exact && lane < lanes; lane++)
            timeline->schedules[lane].feeds[feed].delay =
                timeline->picks[timeline->timed[feed] * lanes + lane].delay;
    }
    for (size_t lane = 0; timeline->timed_count && lane < lanes; lane++) {
        Schedule *schedule = &timeline->schedules[lane];
        timeline->now[lane] = schedule_ready_at(schedule);
        Step step = schedule_step(schedule, timeline->now[lane]);
        for (size_t feed = 0; feed < schedule->feed_count; feed++)
            timeline->picks[timeline->timed[feed] * lanes + lane] = step.picks[feed];
    }
    timeline->n++;
}
