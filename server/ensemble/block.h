// One block of an ensemble: as many paths as there are lanes, from the first step to the last.
#pragma once

#include "ensemble/series.h"
#include "stability/growth.h"
#include "statistics/histogram.h"

// Growth under random delays is measured along this many paths, the first.
enum { GROWTH_PATHS = 16 };

// What all blocks share. Each writes only its own paths' places in the last four.
typedef struct {
    const Scenario *scenario;
    const Equilibria *equilibria;
    const Nanoseconds *jitter_tables[MAX_EVALUATORS];
    size_t paths, lanes, growth_paths;
    double epsilon;
    double *first_theta;         // path 0's last
    const char **growth_reasons; // [growth_paths]: why a path has no slope, or NULL
    Slope *slopes;               // [growth_paths]
    double *kept_paths;          // or NULL, with no series
} Ensemble;

// Over paths. The means leave out diverged paths, which the caller must own up to.
typedef struct {
    size_t diverged;
    size_t missed; // paths that ended by a root that the target lacks
    RunningMoments mean_square, tail;
    RunningMoments loss, accuracy; // of the last theta
    double max_square;
} Totals;

// Sets `totals`, fills `moments` if the ensemble keeps a series, and adds to delays[evaluator].
// `mean_field` is the calling thread's.
bool block_run(const Ensemble *ensemble, MeanField *mean_field, size_t first_path, Totals *totals,
               Moments *moments, Histogram *delays, Failure *failure);
