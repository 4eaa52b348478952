// Many sample paths of a scenario, in blocks that threads share.
#pragma once

#include "base/cancel.h"
#include "ensemble/block.h"

typedef struct {
    size_t paths, threads;
    double epsilon;            // for the tail probability P(error > epsilon)
    const SeriesShape *series; // or NULL for none
    void (*progress)(void *context, size_t done, size_t all); // optional
    void *context;
    const Verdict *verdict; // as in Ensemble
    const Cancel *cancel;   // or NULL
    const Spacing *scored;  // the same
    const char *evaluate;   // the command that scores theta, or NULL
} SampleOptions;

typedef struct {
    PathTotals totals;
    PathEnds ends;
    const double *theta;       // path 0's last
    const double *averaged;    // its mean over the window, if the scenario asks for it
    const Histogram *delays;   // [evaluator], for each group's first
    const ReplyCounts *counts; // the same, over all paths
    Moments moments;           // with a series, as are these
    const double *kept_paths;
    Scoreboard *board; // if theta is scored
} Sample;

// The scenario's delays must have their bounds, and its problem must be the judge's. The result is
// the same for any number of threads.
bool sample_draw(Arena *arena, const Scenario *scenario, const Judge *judge, SampleOptions options,
                 Sample *sample, Failure *failure);
