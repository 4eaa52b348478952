// The figures that several commands report, as JSON.
#pragma once

#include "loop/growth.h"
#include "loop/histogram.h"

// Sets the key to the number. If that is not finite, the key is null and result.reasons says why.
void figures_put(json_t *result, const char *key, double number, const char *reason);

// `growth` and `stable`
void figures_put_verdict(json_t *result, Verdict verdict);

// `theta`, if it is short enough to print.
void figures_put_theta(json_t *result, const double *theta, size_t dimension);

// {min, median, mean, max} in steps, and {median, p99, max} in seconds. Null if nothing was
// counted.
json_t *figures_of_delays(const Histogram *delays);
json_t *figures_of_times(const Histogram *times);
