// A result's verdict, for a person.
#pragma once

#include "json/value.h"

// The first lines of a summary.
void show_headline(const json_t *result);

// The verdict's name, or "unknown".
const char *show_stability(const json_t *result);

// Rows for what the headline leaves out: both rates if they differ, and each equilibrium.
void show_verdict_rows(Arena *arena, const json_t *result);

// The rows for `mean_square`, `averaged` and `oscillation`. `error_key` is that of a standard
// error.
void show_mean_square(Arena *arena, const json_t *result, const char *error_key, const char *when);
