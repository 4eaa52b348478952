// The words that every summary and page leads with: whether the loop converges, and how close.
#pragma once

#include "stability/verdict.h"

typedef enum { FROM_THEORY, FROM_PATHS, FROM_RUN } Evidence;

// NaN for what is not known.
typedef struct {
    Evidence evidence;
    int64_t steps;
    double mean_square; // over the second half of the steps
    bool is_unreliable;
    double peak_error; // over all steps
    double loss;
    const char *held_out;     // the last theta's figures on data that it was not fitted to, or NULL
    size_t stretches;         // of a run that was steered; otherwise 0
    double scale;             // of theta: an error over this is not close
    double averaged;          // the mean squared error of theta's mean over the second half, or 0
    double amplitude, period; // of a lasting oscillation, or 0
} Closeness;

// Whole sentences, with one line for each.
const char *headline_make(Arena *arena, const Verdict *verdict, const Closeness *closeness);

// The verdict's sentence alone.
const char *headline_verdict(Arena *arena, const Verdict *verdict, Evidence evidence);
