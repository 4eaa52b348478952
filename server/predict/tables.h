// The curves behind a prediction, for files and plots. They need a constant alpha: otherwise, or
// when one is past the limit on effort, it is cut short and `note` says so.
#pragma once

#include "predict/fixed_loop.h"

#define PREDICT_FILE "predict.json"
#define ROOTS_FILE "roots.csv"
#define GROWTH_FILE "growth.csv"
#define TRAJECTORY_FILE "trajectory.csv"

typedef struct {
    const char *header; // the columns' names, with commas between
    size_t width, count;
    double *rows; // NaN where a value is unknown
    const char *note;
} Table;

// delay, tau, growth, dde_growth (both for one step): at most 601 delays from 0 to `up_to`.
Table prediction_growth_table(Arena *arena, const FixedLoop *fixed, int64_t up_to,
                              double most_effort);

// tau, re, im: the DDE's roots nearest the axis, with im ≥ 0, rightmost first at each tau.
Table prediction_root_table(Arena *arena, const FixedLoop *fixed, int64_t up_to,
                            double most_effort);

// n, t, theta_0, …: the DDE's solution at up to 4001 steps, in up to 16 components.
// `history` is as in trajectory_solve.
Table prediction_trajectory_table(Arena *arena, const FixedLoop *fixed, const double *history,
                                  double most_effort);
