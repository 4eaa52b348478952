// The expected squared error E|θ − root|²: its stationary value, and its mean over a finite run.
#pragma once

#include "analysis/linear_loop.h"

typedef enum {
    MOMENT_KNOWN,
    MOMENT_DIVERGES,     // it grows without limit, or in a run past the largest double
    MOMENT_PASSES_BOUND, // in a run, the mean (the noise-free path) passes the loop's bound
    MOMENT_TOO_COSTLY,   // more effort or memory than is allowed
    MOMENT_NOT_CLOSED, // relative noise that is also correlated: second moments do not determine it
    MOMENT_NEEDS_COVARIANCE, // in a run, a random start, or noise under a decreasing α
} MomentOutcome;

typedef struct {
    MomentOutcome outcome;
    double value; // NaN unless known
} Moment;

typedef struct {
    Moment floor;
    // The variance that relative noise returns for each unit of E|θ|². The loop is mean-square
    // stable when this is under 1. NaN if unknown.
    double feedback;
    double offset; // |E θ − root| in the limit, which bias causes
} Stationary;

// For a stable loop. With a decreasing α, noise averages out and only the offset is left.
Stationary moments_stationary(const LinearLoop *loop, Effort *effort);

// The mean over the steps n > steps/2, transient included, however large. `growth` is an upper
// bound on the log growth a step of the rms error, relative noise included, or NaN: if it is
// negative, a long run is not followed after it has settled. The mean is followed only as far as
// the mean square is. Relative noise costs the square of the steps followed.
Moment moments_over_run(const LinearLoop *loop, double growth, Effort *effort);
