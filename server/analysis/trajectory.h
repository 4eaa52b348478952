// The solution of the DDE that the iterates track as α → 0, with t = α·n:
//
//     (1 − β)·θ'(t) = Σ_i (B_i · (θ(t − α·d_i) − root) + bias_i)
#pragma once

#include "analysis/linear_loop.h"

typedef struct {
    int64_t stride, count; // row k is θ at step k · stride
    int width;             // a row's first components
    double *rows;
} Trajectory;

// `history` is θ[−d] … θ[0] for the longest delay d, joined by straight lines; NULL holds it at
// loop->start. Set stride and width first; a width over p needs that many copies. α is constant.
// It ends early if θ overflows. False if it would take more effort or memory than is allowed.
bool trajectory_solve(Arena *arena, const LinearLoop *loop, const double *history,
                      Trajectory *trajectory, Effort *effort);
