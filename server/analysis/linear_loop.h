// What the analysis is given: the loop, linearised at a root. With e = θ − root,
//
//     e[n+1] = e[n] + β · (e[n] − e[n−1]) + α[n] · Σ_i (B_i·e[n − d_i] + bias_i + noise_i[n − d_i])
//     Cov noise_i[k] = covariance_i + |θ[k]|² · relative_covariance_i
//
// Matrices are p×p, row by row, and already hold the gain and the weight. NULL stands for zero.
#pragma once

#include "analysis/effort.h"
#include "base/arena.h"

#include <stdint.h>

typedef struct {
    const double *matrix; // B = Γ · Jacobian
    int64_t delay;
    int64_t first_step; // at most `delay`: before it no reply has come, and the term adds nothing
    const double *covariance;
    const double *relative_covariance; // r² · ΓΓᵀ
    double correlation;                // of successive requests' noise, AR(1)
    const double *bias;
} LinearTerm;

// A copy shares its terms with the original.
typedef struct {
    int dimension; // p
    // With p = 1, how many components follow this same scalar loop; otherwise 1.
    // Vectors have p · copies entries.
    int64_t copies;
    int term_count;                          // at least 1
    LinearTerm *terms;                       // in the evaluators' order
    double alpha, alpha_offset, alpha_power; // α[n] = alpha / (n + offset)^power
    double momentum;                         // β
    const double *root;
    bool relative_to_error; // relative noise grows with |e|², in place of |θ|²
    const double *start;    // the mean of θ[n] for n ≤ 0
    double start_variance;  // of each component, drawn independently for each n ≤ 0
    int64_t steps;
    double bound; // a path has diverged once |θ| is over this
} LinearLoop;

int64_t linear_loop_longest_delay(const LinearLoop *loop);

// A loop with the same mean and covariance, in which terms that act alike are summed.
LinearLoop linear_loop_merged(Arena *arena, const LinearLoop *loop);
