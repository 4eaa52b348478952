// Predictions for a person, from the same JSON that --json prints.
#pragma once

#include "model/scenario.h"

// One screen. `folder` may be NULL.
void show_prediction(Arena *arena, const json_t *result, const Scenario *scenario,
                     const char *folder);
