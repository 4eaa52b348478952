// The figures that several commands report, as JSON.
#pragma once

#include "loop/growth.h"
#include "loop/histogram.h"
#include "loop/target.h"

// Sets the key to the number. If that is not finite, the key is null and result.reasons says why.
void figures_put(json_t *result, const char *key, double number, const char *reason);

// `growth` and `stable`
void figures_put_verdict(json_t *result, Verdict verdict);

// `theta`, if it is short enough to print.
void figures_put_theta(json_t *result, const double *theta, size_t dimension);

// `loss` and `accuracy`, where the problem has them. `reason` is for a score that is NaN.
void figures_put_score(json_t *result, const Gauge *gauge, Score score, const char *reason);

// What a verdict rests on: `local` unless f is linear, the `roots` that a search found, and `data`.
void figures_put_problem(json_t *result, const Scenario *scenario, const Target *target);

// What was read from the problem's file, and under each role from that evaluator's. NULL with none.
json_t *figures_of_data(const Scenario *scenario);

// {min, median, mean, max} in steps, and {median, p99, max} in seconds. Null if nothing was
// counted.
json_t *figures_of_delays(const Histogram *delays);
json_t *figures_of_times(const Histogram *times);
