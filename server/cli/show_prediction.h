// Predictions for a person, from the same JSON that --json prints.
#pragma once

#include "equilibria/equilibria.h"

// One screen. `folder` may be NULL.
void show_prediction(Arena *arena, const json_t *result, const Scenario *scenario,
                     const char *folder);

// A row for a run's summary: theory at the delays in its end record. None if that would be slow.
void show_prediction_beside_run(Arena *arena, const Scenario *scenario,
                                const Equilibria *equilibria, const json_t *end);
