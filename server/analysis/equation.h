// The characteristic equation of the iteration and of its delay-differential equation (DDE):
//
//     det Δ(s) = 0,    Δ(s) = φ(s)·I − α/(1 − β) · Σ_i w_i · B_i · exp(−s·d_i)
//
// where β is the momentum, φ(s) = (z − 1)·(1 − β/z)/(1 − β) for the iteration, and φ(s) = s for the
// DDE. Time is in steps for both: a root s stands for the iteration's multiplier z = exp(s), or the
// paper's λ = s/α at τ = α·d.
#pragma once

#include "analysis/linear_loop.h"

#include <math.h>

// A factor of the determinant: a diagonal block in a basis that makes every B_i block triangular.
typedef struct {
    int size;
    const double *const *matrix; // one for each term, by columns, and never NULL
    const double *norm;          // of each matrix, before its weight
} EquationBlock;

typedef struct EquationFamily EquationFamily;

// Copy it and change any of the fields from `alpha` on, to ask about a neighbouring loop. Nothing
// that it points to is ever written, so copies do not affect each other.
typedef struct {
    const EquationBlock *blocks;
    int block_count;
    int largest_block;
    int term_count;
    double alpha, momentum;
    const double *weights; // w of each term, or NULL for 1
    const double *delays;  // of each term; whole numbers if discrete. Read with equation_delay
    int varied;            // the term whose delay is searched over, while the others are held
    double varied_delay;   // in place of delays[varied], unless it is NaN
    bool discrete;
    bool skips_line; // roots_rightmost leaves out the roots at 0 that a singular Σ B_i gives
    const EquationFamily *family; // if more than the varied delay changes with it; otherwise NULL
} Equation;

struct EquationFamily {
    // The equation where the varied delay is this. It has no blocks if there is none.
    Equation (*at)(const EquationFamily *family, Arena *arena, const Equation *from, double delay,
                   Effort *effort);
};

// The iteration's equation, split into the smallest blocks that can be found. A single term, or
// gains that are plain numbers, always give blocks of size 1 and 2. The last term is varied.
Equation equation_make(Arena *arena, const LinearLoop *loop);

// The same as one block, in the loop's own basis.
Equation equation_unsplit(Arena *arena, const LinearLoop *loop);

// The weighted sum of a block's terms at one delay.
typedef struct {
    const double *matrix;
    double norm, delay;
} Lag;

// Returns how many there are. None is zero, and the varied term is one of its own, the last.
int equation_lags(Arena *arena, const Equation *equation, const EquationBlock *block, Lag **lags);

// What one count of the roots costs, roughly: the sum over blocks and lags of size² · α‖B‖ · delay.
double equation_load(const Equation *equation);

// The analysis takes fourth powers of α, of ‖B‖ and of their product, so each must be like this.
#define WORKABLE_SCALES "between 1e-60 and 1e60"
static inline bool equation_scale_is_workable(double scale) {
    return scale >= 1e-60 && scale <= 1e60;
}

// Whether it has blocks, each of which is 0 or of such scales.
bool equation_is_workable(const Equation *equation);

// Momentum adds each update up this many times over.
static inline double equation_step(const Equation *equation) {
    return equation->alpha / (1 - equation->momentum);
}

static inline double equation_weight(const Equation *equation, int term) {
    return equation->weights ? equation->weights[term] : 1;
}

// The sum of a block's norms with their weights.
double equation_norm(const Equation *equation, const EquationBlock *block);

static inline double equation_delay(const Equation *equation, int term) {
    bool is_replaced = term == equation->varied && !isnan(equation->varied_delay);
    return is_replaced ? equation->varied_delay : equation->delays[term];
}

static inline Equation equation_of_dde(Equation equation) {
    equation.discrete = false;
    return equation;
}

static inline Equation equation_at_delay(Equation equation, double delay) {
    equation.varied_delay = delay;
    return equation;
}

// The same with all that the delay changes.
static inline Equation equation_moved(Arena *arena, const Equation *equation, double delay,
                                      Effort *effort) {
    return equation->family ? equation->family->at(equation->family, arena, equation, delay, effort)
                            : equation_at_delay(*equation, delay);
}

static inline Equation equation_at_alpha(Equation equation, double alpha) {
    equation.alpha = alpha;
    return equation;
}
