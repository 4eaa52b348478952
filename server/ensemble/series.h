// An ensemble by step: moments over all paths, and a few paths whole.
#pragma once

#include "ensemble/local.h"
#include "scoring/scoreboard.h"

#define MOMENTS_FILE "moments.csv"
#define PATHS_FILE "paths.csv"
#define METRICS_FILE "metrics.csv"

// Rows are `stride` steps apart, and the last step has one too.
typedef struct {
    int64_t steps, stride;
    size_t rows;
} Spacing;

// The stride is widened if the rows would be too many.
Spacing spacing_of(int64_t steps, int64_t stride);

// Whether step n has a row, and which.
static inline bool spacing_row(const Spacing *spacing, int64_t n, size_t *row) {
    *row = (size_t)((n + spacing->stride - 1) / spacing->stride);
    return n % spacing->stride == 0 || n == spacing->steps;
}

typedef struct {
    Spacing spacing;
    size_t components; // of theta that are shown: all or none
    size_t kept;       // paths
} SeriesShape;

// For each row: paths not diverged with error <= epsilon; then, over all paths not diverged,
// error squared, each component and the time.
typedef struct {
    SeriesShape shape;
    double *within;
    RunningMoments *running; // [row][2 + components]
} Moments;

SeriesShape series_shape(const Scenario *scenario, size_t kept);

// For the total, so many parts, and the kept paths.
double series_bytes(const SeriesShape *shape, size_t parts);

Moments moments_open(Arena *arena, const SeriesShape *shape);

// Adds `part` to `total`, and clears it.
void moments_merge(Moments *total, Moments *part);

// [path][row][2 + components]: the error, theta and the time, or NaN once the path has diverged.
double *series_open_paths(Arena *arena, const SeriesShape *shape);

// Takes the first `used` lanes at the loop's present step, which has this row. times[lane] is in
// seconds.
void series_observe(Moments *moments, size_t row, double *kept_paths, const Local *local,
                    const double *times, Paths paths, size_t used);

bool series_write(const char *folder, const Moments *moments, const double *kept_paths,
                  size_t paths, Failure *failure);

bool series_write_scores(const char *folder, const Scoreboard *board, const Spacing *spacing,
                         size_t paths, Failure *failure);
