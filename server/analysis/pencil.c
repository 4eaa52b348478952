#include "analysis/pencil.h"

#include <string.h>

Pencil pencil_make(Arena *arena, const Equation *equation, const Block *block, Effort *effort) {
    size_t entries = (size_t)block->size * block->size;
    Complex *space = arena_new(arena, Complex, 4 * entries + block->size);
    Pencil pencil = {
        .block = block,
        .alpha = equation->alpha,
        .discrete = equation->discrete,
        .effort = effort,
        .solver = solver_make(arena, block->size),
        .inverse = space,
        .solved = {space + entries, space + 2 * entries},
        .slope = space + 3 * entries,
        .eigenvalues = space + 4 * entries,
    };
    for (int term = 0; term < TERM_COUNT; term++)
        if (block->norm[term] > 0)
            pencil.longest_delay = fmax(pencil.longest_delay, equation->delay[term]);
    for (int term = 0; term < TERM_COUNT; term++)
        pencil.delay[term] = block->norm[term] > 0 ? equation->delay[term] : pencil.longest_delay;
    return pencil;
}

Line pencil_line(const Pencil *pencil, double sigma) {
    Line line = {.sigma = sigma, .phi = pencil->discrete ? expm1(sigma) : sigma};
    for (int term = 0; term < TERM_COUNT; term++) {
        double delay = pencil->delay[term];
        line.weight[term] = delay > 0 ? pencil->alpha * exp(-sigma * delay) : pencil->alpha;
        line.reach += line.weight[term] * pencil->block->norm[term];
    }
    return line;
}

Coefficients pencil_coefficients(const Pencil *pencil, const Line *line, double omega) {
    Coefficients at = {.phi = CMPLX(line->sigma, omega), .phi_slope = 1};
    if (pencil->discrete) {
        // Half angles keep exp(s) − 1 accurate for the tiny s of a small step size.
        double sine = sin(omega / 2), cosine = cos(omega / 2), radius = 1 + line->phi;
        at.phi = CMPLX(line->phi - 2 * radius * sine * sine, 2 * radius * sine * cosine);
        at.phi_slope = at.phi + 1;
    }
    for (int term = 0; term < TERM_COUNT; term++) {
        double angle = omega * pencil->delay[term];
        at.weight[term] = line->weight[term] * (angle != 0 ? CMPLX(cos(angle), -sin(angle)) : 1);
    }
    return at;
}

double pencil_frequency_at(const Pencil *pencil, const Line *line, double reach) {
    double chord = sqrt(fmax(0, (reach - line->phi) * (reach + line->phi)));
    return pencil->discrete ? 2 * asin(fmin(1, chord / (2 * exp(line->sigma / 2)))) : chord;
}

UNROLLED void combine(const Block *block, int n, Complex held, Complex varied, Complex *sum) {
    for (int k = 0; k < n * n; k++)
        sum[k] = held * block->matrix[TERM_HELD][k] + varied * block->matrix[TERM_VARIED][k];
}

UNROLLED Complex invert(Pencil *pencil, int n, const Coefficients *at) {
    if (!effort_spend(pencil->effort, solver_invert_cost(n)))
        return 0;
    combine(pencil->block, n, -at->weight[TERM_HELD], -at->weight[TERM_VARIED], pencil->inverse);
    for (int i = 0; i < n; i++)
        pencil->inverse[i * n + i] += at->phi;
    return n <= 2 ? dense_invert_small(n, pencil->inverse)
                  : solver_invert(&pencil->solver, pencil->inverse);
}

UNROLLED Complex solve(Pencil *pencil, int n, const Coefficients *at) {
    Complex determinant = invert(pencil, n, at);
    if (determinant == 0)
        return 0;
    for (int k = 0; k < n * n; k++)
        pencil->slope[k] = at->phi_slope * pencil->inverse[k];
    for (int term = 0; term < TERM_COUNT; term++) {
        Complex *solved = pencil->solved[term], factor = pencil->delay[term] * at->weight[term];
        memset(solved, 0, (size_t)n * n * sizeof *solved);
        // A complex matrix is a real one with twice the rows.
        dense_add_product(2 * n, n, n, 1, (const double *)pencil->inverse,
                          pencil->block->matrix[term], (double *)solved);
        for (int k = 0; k < n * n; k++)
            pencil->slope[k] += factor * solved[k];
    }
    return determinant;
}

Complex pencil_invert(Pencil *pencil, const Coefficients *at) {
    int n = pencil->block->size;
    return n == 2 ? invert(pencil, 2, at) : invert(pencil, n, at);
}

Complex pencil_solve(Pencil *pencil, const Coefficients *at) {
    int n = pencil->block->size;
    return n == 1 ? solve(pencil, 1, at) : n == 2 ? solve(pencil, 2, at) : solve(pencil, n, at);
}

Complex *pencil_combine(Pencil *pencil, const Complex weight[TERM_COUNT]) {
    combine(pencil->block, pencil->block->size, weight[TERM_HELD], weight[TERM_VARIED],
            pencil->slope);
    return pencil->slope;
}

bool pencil_eigenvalues(Pencil *pencil, Complex *matrix) {
    return effort_spend(pencil->effort, solver_eigenvalues_cost(pencil->block->size)) &&
           solver_eigenvalues(&pencil->solver, matrix, pencil->eigenvalues);
}

Complex pencil_nearest_eigenvalue(Pencil *pencil, Complex *matrix, Complex guess) {
    if (!effort_spend(pencil->effort, 2 * solver_invert_cost(pencil->block->size)))
        return NAN;
    return solver_nearest_eigenvalue(&pencil->solver, matrix, guess);
}
