// Plays the delay rule for each lane on a virtual clock, where evaluating takes no time and a round
// trip takes its injected latency.
#pragma once

#include "loop/draws.h"
#include "loop/injector.h"
#include "loop/schedule.h"

typedef struct {
    const Scenario *scenario;
    size_t lanes;
    bool by_lane; // whether lanes can differ; if not, `picks` is [evaluator]
    Pick *picks;  // of the last step, [evaluator][lane]

    // The schedule has the evaluators from `first_timed` on that can change a pick.
    size_t first_timed;
    Schedule schedule;
    Injector *injectors;
    DelayDraws *draws;
    Nanoseconds *now, *added; // [lanes]
} Timeline;

bool timeline_differs_by_lane(const Scenario *scenario);

// tables[evaluator] are from injector_tables.
Timeline timeline_open(Arena *arena, const Scenario *scenario, const Nanoseconds *const *tables,
                       Paths paths);

// Works out the picks of the next step.
void timeline_step(Timeline *timeline);

// Gives lane `to` the past of lane `from`, for the steps to come. Its random numbers stay its own.
void timeline_copy_lane(Timeline *timeline, size_t from, size_t to);

static inline Pick timeline_pick(const Timeline *timeline, size_t evaluator, size_t lane) {
    return timeline->picks[evaluator * timeline->lanes + (timeline->by_lane ? lane : 0)];
}
