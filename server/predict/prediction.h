// What theory says about a scenario, as the JSON object of docs/predict.md. Nothing is printed or
// shared, so threads may each make their own.
#pragma once

#include "stability/linearisation.h"

// In place of a delay in PredictionOptions.up_to.
enum {
    UP_TO_NO_SEARCH = -1, // leaves out stable delays, windows, crossings and max_alpha
    UP_TO_ALL_WINDOWS = -2,
};

typedef struct {
    int64_t up_to;
    double effort; // for each figure; 0 for PREDICTION_EFFORT
} PredictionOptions;

// The arena owns the result.
json_t *prediction_make(Arena *arena, const Linearisation *linearisation,
                        PredictionOptions options);

// The mean delays in the result of a run or an ensemble, rounded. False if one is missing.
bool prediction_mean_delays(const Scenario *scenario, const json_t *result, int64_t *delays);

// For a run's summary: the prediction at the delays that occurred, with no searches, as far as a
// few milliseconds allow. NULL if the problem is too big for that.
json_t *prediction_beside_run(Arena *arena, const Scenario *scenario, const Equilibria *equilibria,
                              const int64_t *delays);
