// The requests that a run's evaluators never answered, by which their state did not move on.
#pragma once

#include "model/scenario.h"

typedef struct Gaps Gaps;

// From the run's telemetry, as far as it can be read. NULL if it has none.
Gaps *gaps_read(Arena *arena, const char *folder, const Scenario *scenario);

// Whether evaluator i's request k is in one. For each evaluator, k must rise from call to call.
bool gaps_hold(Gaps *gaps, size_t i, int64_t k);
