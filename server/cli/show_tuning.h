// The summaries of `tune` and of `predict --along`.
#pragma once

#include "tune/tune.h"

// `result` is its JSON, and `folder` may be NULL.
void show_tuning(Arena *arena, const Tuning *tuning, const json_t *result, double seconds,
                 const char *folder);

void show_along(Arena *arena, const Along *along);
