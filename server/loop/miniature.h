// A scenario with only some of each group's copies, for work that must not grow with their count.
#pragma once

#include "model/scenario.h"

typedef struct {
    Scenario scenario;
    const size_t *originals; // [evaluator]: its place in the whole scenario
} Miniature;

size_t scenario_group_count(const Scenario *scenario);

// With only evaluator i's group.
static inline Scenario scenario_of_group(const Scenario *scenario, size_t i) {
    Scenario alone = *scenario;
    alone.evaluators += scenario_group_of(scenario, i);
    alone.evaluator_count = alone.evaluators->model.count;
    return alone;
}

// Keeps kept[group] copies, or one of each if `kept` is NULL. They are evenly spaced, and `phase`,
// from 0 to below 1, says where they begin.
Miniature miniature_make(Arena *arena, const Scenario *whole, const size_t *kept, double phase);
