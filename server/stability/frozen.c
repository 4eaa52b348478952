#include "stability/frozen.h"

#include "analysis/roots.h"

enum { LARGEST_FROZEN = 32 };
static const double EFFORT = 2e7;
// How far theta may turn, in radians, in the steps by which a delay varies.
static const double WIDEST_TURN = 0.5;

static double fastest_turn(const Equation *equation) {
    double fastest = 0;
    for (int i = 0; i < equation->block_count; i++)
        fastest = fmax(fastest, equation->blocks[i].total_norm);
    return equation->alpha * fastest;
}

// Widens slope->least to cover the equation's rate, and returns that rate.
static double include(const Equation *equation, Slope *slope) {
    Rightmost rightmost = roots_rightmost(equation, NAN, &(Effort){EFFORT});
    double rate = creal(rightmost.root);
    if (!rightmost.accurate || rightmost.side == SIDE_UNKNOWN)
        slope->least = INFINITY;
    else if (!isnan(slope->rate) && rate != slope->rate)
        slope->least = fmax(slope->least, fabs(rate - slope->rate));
    return rightmost.accurate ? rate : 0;
}

static bool judge(const Frozen *frozen, const Equation *equation, Slope *slope) {
    double turn = fastest_turn(equation);
    *slope = (Slope){.rate = NAN};
    if (!equation_scale_is_workable(turn) || !equation_scale_is_workable(turn / equation->alpha) ||
        equation_load(equation) > EFFORT)
        return false;
    slope->rate = include(equation, slope);
    for (size_t i = 0; i < frozen->evaluator_count; i++) {
        double reach = ceil(2 * sqrt(frozen->delays[i].scatter / frozen->delays[i].count));
        if (!(reach * turn <= WIDEST_TURN))
            return false;
        for (int side = -1; reach > 0 && side <= 1; side += 2) {
            Equation shifted = *equation;
            shifted.varied = (int)i;
            shifted.varied_delay = fmax(0, equation->delays[i] + side * reach);
            include(&shifted, slope);
        }
    }
    return true;
}

bool frozen_slope(const Frozen *frozen, Slope *slope) {
    Arena arena = {0};
    LinearLoop loop = {.dimension = (int)frozen->gains->size,
                       .copies = 1,
                       .term_count = (int)frozen->evaluator_count,
                       .terms = arena_new(&arena, LinearTerm, frozen->evaluator_count),
                       .alpha = frozen->alpha};
    bool ok = loop.dimension <= LARGEST_FROZEN;
    for (size_t i = 0; ok && i < frozen->evaluator_count; i++) {
        ok = frozen->delays[i].count > 0 && frozen->delays[i].mean >= 0 &&
             frozen->delays[i].mean <= LONGEST_DELAY;
        loop.terms[i] = (LinearTerm){.matrix = dense_product_rows(&arena, frozen->gains->size, 1,
                                                                  &frozen->gains[i],
                                                                  &frozen->jacobians[i], false),
                                     .delay = llround(frozen->delays[i].mean)};
    }
    if (ok) {
        Equation equation = equation_make(&arena, &loop);
        ok = judge(frozen, &equation, slope);
    }
    arena_free(&arena);
    return ok;
}
