// Summaries of runs and ensembles for a person, from the same JSON that --json prints.
#pragma once

#include "cli/rows.h"
#include "cli/show_verdict.h"
#include "coordinator/coordinator.h"

// "netem dropped 3 of 400 packets", from one evaluator's figures.
const char *show_netem(Arena *arena, const json_t *evaluator);

// The rows for each evaluator's delays and round trips.
void show_evaluators(Arena *arena, const json_t *result, const Scenario *scenario);

// What was read from an evaluator's trace, if it has one.
void show_trace(Arena *arena, const json_t *evaluator);

// What theory expects of the run or ensemble whose result this is, as far as that takes a moment.
void show_expectation(Arena *arena, const Judge *judge, const Verdict *verdict,
                      const json_t *result);

// A row that warns if an evaluator's latency is more than its delay leaves time for, while
// another's delay follows the clock.
void show_tick_warning(const Scenario *scenario);

// What `run` and `resume` print once a run has begun, however it ended.
void show_run(Arena *arena, const RunResult *result, const RunOptions *options, bool as_json);
