// Continues a series that is a constant plus a sum of exponentials, by Prony's linear prediction.
#pragma once

#include <stdint.h>

enum { PREDICTION_ORDER = 32 };

// Fits a recurrence to series[from] ... series[known], and continues it up to series[last].
void linear_prediction_extend(double *series, int64_t from, int64_t known, int64_t last);
