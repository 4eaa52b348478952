#include "analysis/characteristic.h"

#include <string.h>

CharacteristicMatrix characteristic_make(Arena *arena, const Equation *equation, const Block *block,
                                         Effort *effort) {
    size_t entries = (size_t)block->size * block->size;
    Complex *space = arena_new(arena, Complex, 4 * entries + block->size);
    CharacteristicMatrix delta = {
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
            delta.longest_delay = fmax(delta.longest_delay, equation->delay[term]);
    for (int term = 0; term < TERM_COUNT; term++)
        delta.delay[term] = block->norm[term] > 0 ? equation->delay[term] : delta.longest_delay;
    return delta;
}

Line characteristic_line(const CharacteristicMatrix *delta, double sigma) {
    Line line = {.sigma = sigma, .phi = delta->discrete ? expm1(sigma) : sigma};
    for (int term = 0; term < TERM_COUNT; term++) {
        double delay = delta->delay[term];
        line.weight[term] = delay > 0 ? delta->alpha * exp(-sigma * delay) : delta->alpha;
        line.reach += line.weight[term] * delta->block->norm[term];
    }
    return line;
}

Coefficients characteristic_coefficients(const CharacteristicMatrix *delta, const Line *line,
                                         double omega) {
    Coefficients at = {.phi = CMPLX(line->sigma, omega), .phi_slope = 1};
    if (delta->discrete) {
        // Half angles keep exp(s) − 1 accurate for the tiny s of a small step size.
        double sine = sin(omega / 2), cosine = cos(omega / 2), radius = 1 + line->phi;
        at.phi = CMPLX(line->phi - 2 * radius * sine * sine, 2 * radius * sine * cosine);
        at.phi_slope = at.phi + 1;
    }
    for (int term = 0; term < TERM_COUNT; term++) {
        double angle = omega * delta->delay[term];
        at.weight[term] = line->weight[term] * (angle != 0 ? CMPLX(cos(angle), -sin(angle)) : 1);
    }
    return at;
}

double characteristic_frequency_at(const CharacteristicMatrix *delta, const Line *line,
                                   double reach) {
    double chord = sqrt(fmax(0, (reach - line->phi) * (reach + line->phi)));
    return delta->discrete ? 2 * asin(fmin(1, chord / (2 * exp(line->sigma / 2)))) : chord;
}

UNROLLED void combine(const Block *block, int n, Complex held, Complex varied, Complex *sum) {
    for (int k = 0; k < n * n; k++)
        sum[k] = held * block->matrix[TERM_HELD][k] + varied * block->matrix[TERM_VARIED][k];
}

UNROLLED Complex invert(CharacteristicMatrix *delta, int n, const Coefficients *at) {
    if (!effort_spend(delta->effort, solver_invert_cost(n)))
        return 0;
    combine(delta->block, n, -at->weight[TERM_HELD], -at->weight[TERM_VARIED], delta->inverse);
    for (int i = 0; i < n; i++)
        delta->inverse[i * n + i] += at->phi;
    return n <= 2 ? dense_invert_small(n, delta->inverse)
                  : solver_invert(&delta->solver, delta->inverse);
}

UNROLLED Complex solve(CharacteristicMatrix *delta, int n, const Coefficients *at) {
    Complex determinant = invert(delta, n, at);
    if (determinant == 0)
        return 0;
    for (int k = 0; k < n * n; k++)
        delta->slope[k] = at->phi_slope * delta->inverse[k];
    for (int term = 0; term < TERM_COUNT; term++) {
        Complex *solved = delta->solved[term], factor = delta->delay[term] * at->weight[term];
        memset(solved, 0, (size_t)n * n * sizeof *solved);
        // A complex matrix is a real one with twice the rows.
        dense_add_product(2 * n, n, n, 1, (const double *)delta->inverse,
                          delta->block->matrix[term], (double *)solved);
        for (int k = 0; k < n * n; k++)
            delta->slope[k] += factor * solved[k];
    }
    return determinant;
}

Complex characteristic_invert(CharacteristicMatrix *delta, const Coefficients *at) {
    int n = delta->block->size;
    return n == 2 ? invert(delta, 2, at) : invert(delta, n, at);
}

Complex characteristic_solve(CharacteristicMatrix *delta, const Coefficients *at) {
    int n = delta->block->size;
    return n == 1 ? solve(delta, 1, at) : n == 2 ? solve(delta, 2, at) : solve(delta, n, at);
}

Complex *characteristic_combine(CharacteristicMatrix *delta, const Complex weight[TERM_COUNT]) {
    combine(delta->block, delta->block->size, weight[TERM_HELD], weight[TERM_VARIED], delta->slope);
    return delta->slope;
}

bool characteristic_eigenvalues(CharacteristicMatrix *delta, Complex *matrix) {
    return effort_spend(delta->effort, solver_eigenvalues_cost(delta->block->size)) &&
           solver_eigenvalues(&delta->solver, matrix, delta->eigenvalues);
}

Complex characteristic_nearest_eigenvalue(CharacteristicMatrix *delta, Complex *matrix,
                                          Complex guess) {
    if (!effort_spend(delta->effort, 2 * solver_invert_cost(delta->block->size)))
        return NAN;
    return solver_nearest_eigenvalue(&delta->solver, matrix, guess);
}
