#pragma once

#include "json/value.h"

// The rows of a summary for `root`, `loss`, `accuracy` and `data`, where the result has them.
void show_problem(Arena *arena, const json_t *result);
