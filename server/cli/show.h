// Summaries for a person, from the same JSON that --json prints.
#pragma once

#include "coordinator/coordinator.h"

void show_json(const json_t *result);

// An indented line under a label.
PRINTF_LIKE(2) void show_row(const char *label, const char *format, ...);

double show_number(const json_t *result, const char *key);
const char *show_text(const json_t *result, const char *key);

// Why the key is null.
const char *show_reason(const json_t *result, const char *key);

// "stable", "unstable" or "unknown"
const char *show_stability(const json_t *result);

// For a table: so many digits, with `plus` before a positive number, or "-" if it is unknown.
const char *show_figure(Arena *arena, const char *plus, int digits, double number);

// "41 us", "160 ms" or "4 s"
const char *show_seconds(Arena *arena, double seconds);

// "netem dropped 3 of 400 packets", from one evaluator's figures.
const char *show_netem(Arena *arena, const json_t *evaluator);

// What follows "Stable" if f is not linear.
const char *show_locality(const json_t *result);

// The first line of a summary, from `stable` and `growth`.
void show_verdict(const json_t *result);

// The rows for `mean_square` and `max_error`, and for each evaluator's delays and round trips.
void show_errors(Arena *arena, const json_t *result);
void show_evaluators(Arena *arena, const json_t *result);

// A row that warns if an evaluator's latency is more than its delay leaves time for, while the
// other's delay follows the clock.
void show_tick_warning(const Scenario *scenario);

// What `run` and `resume` print once a run has begun, however it ended.
void show_run(Arena *arena, const RunResult *result, const RunOptions *options, bool as_json);
