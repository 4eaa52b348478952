// The characteristic equation of the iteration and of its delay-differential equation (DDE):
//
//     det Δ(s) = 0,    Δ(s) = φ(s)·I − α · Σ_i B_i · exp(−s·d_i)
//
// with φ(s) = exp(s) − 1 for the iteration and φ(s) = s for the DDE. Time is in steps for both:
// a root s stands for the iteration's multiplier z = exp(s), or the paper's λ = s/α at τ = α·d.
#pragma once

#include "analysis/linear_loop.h"
#include "base/arena.h"

// A factor of the determinant: a diagonal block in a basis that makes both B_i block triangular.
typedef struct {
    int size;
    const double *matrix[TERM_COUNT];
    double norm[TERM_COUNT];
} Block;

// Copy it and change alpha, delay or discrete to ask about a neighbouring loop.
typedef struct {
    const Block *blocks;
    int block_count;
    int largest_block;
    double alpha;
    double delay[TERM_COUNT]; // whole numbers if discrete
    bool discrete;
} Equation;

// The iteration's equation, split into the smallest blocks that can be found. A single term, or
// gains that are plain numbers, always give blocks of size 1 and 2.
Equation equation_make(Arena *arena, const LinearLoop *loop);

// What one count of the roots costs, roughly: the sum over the blocks of size² · α‖B‖ · delay.
double equation_load(const Equation *equation);

// The analysis takes fourth powers of α, of ‖B‖ and of their product, so each must be like this.
#define WORKABLE_SCALES "between 1e-60 and 1e60"
static inline bool equation_scale_is_workable(double scale) {
    return scale >= 1e-60 && scale <= 1e60;
}

static inline Equation equation_of_dde(Equation equation) {
    equation.discrete = false;
    return equation;
}

static inline Equation equation_at_delay(Equation equation, double delay) {
    equation.delay[TERM_VARIED] = delay;
    return equation;
}

static inline Equation equation_at_alpha(Equation equation, double alpha) {
    equation.alpha = alpha;
    return equation;
}
