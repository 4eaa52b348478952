#include "ensemble/stopwatch.h"

#include "loop/timeline.h"

// Where a delay follows the clock, the timeline has clocks unless the loop keeps its tick.
static bool may_wait(const Scenario *scenario) {
    bool any = false;
    FOR_EACH_GROUP(i, scenario)
        any |= latency_takes_time(&scenario->evaluators[i].latency) ||
               latency_takes_time(&scenario->evaluators[i].compute);
    return any && !scenario_follows_clock(scenario);
}

static bool lanes_differ(const Scenario *scenario) {
    bool any = timeline_differs_by_lane(scenario);
    FOR_EACH_GROUP(i, scenario)
        any |= !latency_is_steady(&scenario->evaluators[i].latency) ||
               !latency_is_steady(&scenario->evaluators[i].compute);
    return any;
}

double stopwatch_bytes(const Scenario *scenario) {
    enum { BESIDE_THE_QUEUE = 8192 };
    double bytes = 0;
    FOR_EACH_GROUP(i, scenario) {
        const EvaluatorPlan *plan = &scenario->evaluators[i];
        bytes += (double)plan->model.count *
                 (sizeof(Request) * (double)(plan->delay.hi + 2) + BESIDE_THE_QUEUE);
    }
    return may_wait(scenario) ? bytes : 0;
}

Stopwatch stopwatch_open(Arena *arena, const Scenario *scenario, const Nanoseconds *const *tables,
                         Paths paths) {
    size_t count = !may_wait(scenario) ? 0 : lanes_differ(scenario) ? paths.lanes : 1;
    Stopwatch stopwatch = {scenario->tick, 0, arena_new(arena, VirtualClock, count), count};
    for (size_t lane = 0; lane < count; lane++) {
        VirtualClock *clock = &stopwatch.clocks[lane];
        *clock =
            virtual_clock_open(arena, scenario, 0, scenario->evaluator_count, tables,
                               (Paths){paths.seed, paths.first + (uint32_t)lane, .lanes = 1}, 0);
        clock->scheduler->steps = scenario->steps;
        for (int64_t k = scenario_first_request(scenario); k < 0; k++)
            virtual_clock_send(clock, k);
    }
    return stopwatch;
}

void stopwatch_step(Stopwatch *stopwatch) {
    for (size_t lane = 0; lane < stopwatch->count; lane++) {
        virtual_clock_send(&stopwatch->clocks[lane], stopwatch->n);
        virtual_clock_step(&stopwatch->clocks[lane]);
    }
    stopwatch->n++;
}

Nanoseconds stopwatch_time(const Stopwatch *stopwatch, size_t lane) {
    return stopwatch->count ? stopwatch->clocks[lane % stopwatch->count].scheduler->stepped
                            : stopwatch->n * stopwatch->tick;
}
