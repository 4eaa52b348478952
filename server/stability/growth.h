// The log growth rate a step of the loop linearised at a root, under the delays and step sizes
// that really occurred. Noise hides that rate in theta itself, so a noise-free shadow of the loop
// follows the same picks from a random history, and is rescaled to stay in range.
#pragma once

#include "loop/iterate.h"
#include "statistics/log_slope.h"
#include "statistics/running_moments.h"

typedef struct {
    Iterate shadow; // its replies are already multiplied by the gains
    Matrix jacobians[MAX_EVALUATORS], gains[MAX_EVALUATORS];
    double *direction;
    LogSlope log_slope;
    RunningMoments delays[MAX_EVALUATORS];
    int64_t longest_delay, next_rescale;
    int64_t last_step; // a time-invariant shadow has nothing to learn after it
    bool is_time_invariant;
    Pick fixed_picks[MAX_EVALUATORS];
} Growth;

typedef enum { STABILITY_UNKNOWN, STABILITY_STABLE, STABILITY_UNSTABLE } Stability;

typedef struct {
    double growth; // NaN if it cannot be known
    Stability stability;
    const char *reason; // why `growth` is not a number
} Verdict;

// `jacobians` has one for each evaluator.
// Takes iterate_vectors(scenario, 0) vectors of this size.
size_t growth_dimension(const Scenario *scenario, const Matrix *jacobians);

Growth growth_open(Arena *arena, const Scenario *scenario, const Matrix *jacobians, uint32_t path);
void growth_step(Growth *growth, const Pick *picks);

// The slope over the second half of the steps. With fixed delays and a constant step size the rate
// does not depend on the steps made, so the shadow first runs on until the slope has settled.
// If the steps were too few to show the rate, the loop frozen at its mean delays gives it.
Slope growth_slope(Growth *growth);

Verdict growth_verdict(Slope slope);

void growth_archive(Growth *growth, int64_t n, Archive *archive);
