// The live page's sliders and its kick. Orders come on the server's threads and the loop collects
// them, with no lock between the two.
#pragma once

#include "coordinator/coordinator.h"

#include <stdatomic.h>

typedef struct {
    const EvaluatorPlan *plan; // of the first copy
    size_t evaluator;
    Nanoseconds longest; // 0 if this evaluator has no slider
    _Atomic Nanoseconds latency;
    Nanoseconds collected; // as the loop last had it
} Slider;

typedef struct {
    Slider *sliders; // one for each name
    size_t count;
    double kick_size;
    atomic_int kicks; // not yet collected
    bool was_used;    // a kick or a new latency has been collected, since the owner cleared this
} Controls;

// The sliders reach past `last_window`, a delay in steps. The arena owns the result.
Controls *controls_open(Arena *arena, const Scenario *scenario, int64_t last_window);

// The orders are "kick", and "latency/ROLE" with seconds. See Website.obey.
bool controls_obey(Controls *controls, const char *order, double value, Failure *failure);

// A slider's latency, for the loop's thread alone.
Nanoseconds controls_collect(Controls *controls, size_t index);

Steerer controls_steerer(Controls *controls);

// Whether slider `index` is on the page, and moves a delay.
bool controls_has_track(const Controls *controls, size_t index);

// A new array: `SliderPlan` in web/page/types.d.ts for each slider whose name has a curve of its
// own.
json_t *controls_json(const Controls *controls, const Scenario *scenario);
