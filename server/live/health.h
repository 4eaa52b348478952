// Which evaluators the live page should worry about, from a run's records.
#pragma once

#include "results/record.h"

typedef struct {
    int64_t request; // the newest whose reply was used
    int64_t n;       // the step that first used it
    Nanoseconds time;
    bool is_lost; // its link
} Pulse;

typedef struct {
    const Scenario *scenario; // with its delay bounds, once the run has started
    Pulse *pulses;            // [evaluator]
    int64_t n;                // of the last step
    Nanoseconds time;
} Health;

Health health_open(Arena *arena, const Scenario *scenario);

void health_step(Health *health, const StepRecord *record);
void health_other(Health *health, const json_t *record);

// A new object: `Health` in web/page/types.d.ts.
json_t *health_json(const Health *health);
