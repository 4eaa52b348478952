#pragma once

#include "model/problem.h"

// The rows of a summary for `root`, `loss`, `accuracy` and `data`, where the result has them.
void show_problem(Arena *arena, const json_t *result, const Problem *problem);

// A list of names in JSON, with commas between.
const char *show_names(Arena *arena, const json_t *names);
