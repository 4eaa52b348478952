// What an ensemble found, and its JSON.
#pragma once

#include "loop/reply_counts.h"
#include "scoring/scoreboard.h"
#include "stability/verdict.h"
#include "statistics/averaged.h"
#include "statistics/cycles.h"
#include "statistics/histogram.h"
#include "statistics/running_moments.h"

// Over paths. The means leave out those that diverged.
typedef struct {
    size_t diverged;
    size_t missed; // paths that ended by a root that the search had not found
    RunningMoments mean_square, tail;
    RunningMoments loss, accuracy;  // of the last theta; a program's over the window
    double max_square, peak_square; // in the window, and if alpha decreases over all steps
    Averaged averaged;
    Cycles cycles;
} PathTotals;

typedef struct {
    Judge judge; // its scenario's delays have their bounds
    Verdict verdict;
    size_t paths;
    double epsilon;
    PathTotals totals;
    const double *theta;       // path 0's last
    const Histogram *delays;   // [evaluator]
    const ReplyCounts *counts; // the same, over all paths
    bool is_reliable;          // the paths' mean square can be taken for the true one
    Nanoseconds spent;
    const double *averaged;  // path 0's mean theta, if the scenario asks for it
    size_t watched;          // the first paths, in which totals.cycles were looked for
    const Scoreboard *board; // with a test set or --evaluate; its last row is the last theta's
    const char *evaluate;
} Simulation;

// The arena owns it.
json_t *simulation_json(Arena *arena, const Simulation *simulation);
