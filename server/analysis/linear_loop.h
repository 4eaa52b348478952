// What the analysis is given: the loop, linearised at a root. With e = θ − root,
//
//     e[n+1] = e[n] + α[n] · Σ_i (B_i · e[n − d_i] + bias_i + noise_i[n − d_i])
//     Cov noise_i[k] = covariance_i + |θ[k]|² · relative_covariance_i
//
// Matrices are p×p, row by row, and already hold the evaluator's gain. NULL stands for zero.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Delay searches vary one term's delay and hold the other's. A lone evaluator is the varied one.
enum { TERM_HELD, TERM_VARIED, TERM_COUNT };

typedef struct {
    const double *matrix; // B = Γ · Jacobian
    int64_t delay;
    int64_t first_step; // at most `delay`: before it no reply has come, and the term adds nothing
    const double *covariance;
    const double *relative_covariance; // r² · ΓΓᵀ
    double correlation;                // of successive requests' noise, AR(1)
    const double *bias;
} LinearTerm;

typedef struct {
    int dimension; // p
    // With p = 1, how many components follow this same scalar loop; otherwise 1.
    // Vectors have p · copies entries.
    int64_t copies;
    LinearTerm terms[TERM_COUNT];
    double alpha, alpha_offset, alpha_power; // α[n] = alpha / (n + offset)^power
    const double *root;
    bool relative_to_error; // relative noise grows with |e|², in place of |θ|²
    const double *start;    // the mean of θ[n] for n ≤ 0
    double start_variance;  // of each component, drawn independently for each n ≤ 0
    int64_t steps;
} LinearLoop;

static inline int64_t linear_loop_longest_delay(const LinearLoop *loop) {
    int64_t held = loop->terms[TERM_HELD].delay, varied = loop->terms[TERM_VARIED].delay;
    return held > varied ? held : varied;
}

// An allowance of arithmetic, in rough nanoseconds. It is counted and never timed, so the same
// question always gets the same answer. A search that runs out says so.
typedef struct {
    double left;
} Effort;

static inline bool effort_spend(Effort *effort, double cost) {
    effort->left -= cost;
    return effort->left >= 0;
}
