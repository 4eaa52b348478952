// An ensemble by step: moments over all paths, and a few paths whole.
#pragma once

#include "ensemble/local.h"
#include "statistics/running_moments.h"

#define MOMENTS_FILE "moments.csv"
#define PATHS_FILE "paths.csv"

// Rows are `stride` steps apart, and the last step has one too.
typedef struct {
    int64_t steps, stride;
    size_t rows;
    size_t components; // of theta that are shown: all or none
    size_t kept;       // paths
} SeriesShape;

// For each row: paths not diverged with error <= epsilon; then, over all paths not diverged,
// error squared and each component.
typedef struct {
    SeriesShape shape;
    double *within;
    RunningMoments *running; // [row][1 + components]
} Moments;

SeriesShape series_shape(const Scenario *scenario, size_t kept);

// For the total, so many parts, and the kept paths.
double series_bytes(const SeriesShape *shape, size_t parts);

Moments moments_open(Arena *arena, const SeriesShape *shape);

// Adds `part` to `total`, and clears it.
void moments_merge(Moments *total, Moments *part);

// [path][row][1 + components]: the error and theta, or NaN once the path has diverged.
double *series_open_paths(Arena *arena, const SeriesShape *shape);

// Takes the first `used` lanes at the loop's present step, if that has a row.
void series_observe(Moments *moments, double *kept_paths, const Local *local, Paths paths,
                    size_t used);

bool series_write(const char *folder, const Moments *moments, const double *kept_paths,
                  size_t paths, Failure *failure);
