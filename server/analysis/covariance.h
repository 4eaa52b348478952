// The covariance of θ, step by step, together with its covariance with each θ and noise that later
// steps still use. It costs d times more than an impulse response, but also holds for a decreasing
// α and a random start, and in a long run it is the cheaper for relative noise.
#pragma once

#include "analysis/forcing.h"

// A matrix with a block row for each θ in a ring of the latest, and block columns for the same
// and then for each term's noise.
typedef struct {
    const LinearLoop *loop;
    int size;
    int64_t slots;
    size_t block_row; // entries in one
    double *blocks;
    const double **matrix; // of each term
} Covariance;

double covariance_bytes(const LinearLoop *loop);
double covariance_step_cost(const LinearLoop *loop);
Covariance covariance_make(Arena *arena, const LinearLoop *loop);

// From step n to n + 1. squared_theta[i] is E|θ[n − d_i]|², which scales relative noise.
void covariance_advance(Covariance *covariance, int64_t n, double alpha,
                        const double *squared_theta);

// E|θ[n] − E θ[n]|² of one copy, for an n still in the ring.
double covariance_trace(const Covariance *covariance, int64_t n);
