// A scenario with only some of each group's copies, for work that must not grow with their count.
#pragma once

#include "model/scenario.h"

typedef struct {
    Scenario scenario;
    const size_t *originals; // [evaluator]: its place in the whole scenario
} Miniature;

size_t scenario_group_count(const Scenario *scenario);

// Keeps kept[group] copies, or one of each if `kept` is NULL. They are evenly spaced, and `phase`,
// from 0 to below 1, says where they begin.
Miniature miniature_make(Arena *arena, const Scenario *whole, const size_t *kept, double phase);
