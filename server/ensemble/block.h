// One block of an ensemble: as many paths as there are lanes, from the first step to the last.
#pragma once

#include "ensemble/series.h"
#include "results/simulation.h"
#include "scoring/scorer.h"

// What all blocks share. Each writes only its own paths' places in the last three.
typedef struct {
    const Scenario *scenario;
    const Judge *judge;
    const Nanoseconds *const *jitter_tables;
    size_t paths, lanes;
    double epsilon;
    const Verdict *verdict; // if set, paths by its unstable equilibria are watched for cycles
    const Spacing
        *scored; // the steps at which theta is scored, or NULL. With no series, only the last is
    double *first_mean;  // path 0's averaged theta, or NULL
    double *first_theta; // path 0's last
    double *kept_paths;  // or NULL, with no series
} Ensemble;

// What belongs to one thread. Counts add up over its blocks.
typedef struct {
    MeanField mean_field;
    Scorer *scorer;      // if theta is scored
    Histogram *delays;   // [evaluator], where a group's first copy has those of all
    ReplyCounts *counts; // the same
    size_t *settled;     // paths, by equilibrium
} Worker;

// Sets `totals`. It fills `moments` if the ensemble keeps a series, and `board` if theta is scored.
bool block_run(const Ensemble *ensemble, Worker *worker, size_t first_path, PathTotals *totals,
               Moments *moments, Scoreboard *board, Failure *failure);
