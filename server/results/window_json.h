// `averaged` and `oscillation`: what theta did over the window.
#pragma once

#include "results/metrics.h"
#include "stability/headline.h"
#include "statistics/averaged.h"
#include "statistics/cycles.h"

// Of a run or an ensemble.
typedef struct {
    const Scenario *scenario;
    Evidence evidence;
    const char *no_error; // why the window has no mean square, or NULL
    const double *theta;  // path 0's mean; NULL if some path did not make all its steps
    Averaged averaged;
    const Cycles *cycles; // NULL unless they were looked for
    size_t watched;       // paths, for cycles
} WindowFigures;

void window_tell(const WindowFigures *figures, Closeness *closeness);

void window_put(json_t *result, const WindowFigures *figures, const MeanField *mean_field);

// A new `averaged`, with the errors alone.
json_t *window_averaged_errors(Figure mean_square);
