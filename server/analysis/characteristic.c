#include "analysis/characteristic.h"

#include <string.h>

CharacteristicMatrix characteristic_make(Arena *arena, const Equation *equation,
                                         const EquationBlock *block, Effort *effort) {
    Lag *lags;
    int size = block->size, count = equation_lags(arena, equation, block, &lags);
    size_t entries = (size_t)size * size;
    Complex *space = arena_new(arena, Complex, 3 * entries + size + 2 * (size_t)count);
    double *reals = arena_doubles(arena, 2 * (size_t)count);
    CharacteristicMatrix delta = {
        .size = size,
        .lag_count = count,
        .lags = lags,
        .alpha = equation_step(equation),
        .inertia = equation->discrete ? equation->momentum / (1 - equation->momentum) : 0,
        .discrete = equation->discrete,
        .effort = effort,
        .cost = solver_invert_cost(size) * fmax(1, count / 2.0),
        .solver = solver_make(arena, size),
        .line.weight = reals,
        .solved_square = reals + count,
        .inverse = space,
        .slope = space + entries,
        .solved = space + 2 * entries,
        .eigenvalues = space + 3 * entries,
        .weight = space + 3 * entries + size,
        .solved_trace = space + 3 * entries + size + count,
    };
    for (int i = 0; i < count; i++) {
        delta.norm += lags[i].norm;
        delta.longest_delay = fmax(delta.longest_delay, lags[i].delay);
    }
    characteristic_set_line(&delta, 0);
    return delta;
}

double characteristic_set_line(CharacteristicMatrix *delta, double sigma) {
    Line *line = &delta->line;
    *line = (Line){sigma, delta->discrete ? expm1(sigma) : sigma, 1, line->weight, 0};
    if (delta->discrete)
        line->steepest =
            1 + line->rise + (delta->inertia > 0 ? 2 * delta->inertia * cosh(sigma) : 0);
    for (int i = 0; i < delta->lag_count; i++) {
        double delay = delta->lags[i].delay;
        line->weight[i] = delay > 0 ? delta->alpha * exp(-sigma * delay) : delta->alpha;
        line->reach += line->weight[i] * delta->lags[i].norm;
    }
    return line->reach;
}

void characteristic_set_frequency(CharacteristicMatrix *delta, double omega) {
    const Line *line = &delta->line;
    delta->phi = delta->rise = CMPLX(line->sigma, omega);
    delta->phi_slope = 1;
    if (delta->discrete) {
        // Half angles keep exp(s) − 1 accurate for the tiny s of a small step size.
        double sine = sin(omega / 2), cosine = cos(omega / 2), radius = 1 + line->rise;
        delta->phi = delta->rise =
            CMPLX(line->rise - 2 * radius * sine * sine, 2 * radius * sine * cosine);
        delta->phi_slope = delta->rise + 1;
    }
    if (delta->inertia > 0) {
        Complex factor = characteristic_lag_factor(delta, delta->rise);
        delta->phi *= factor;
        delta->phi_slope += delta->inertia * delta->rise + (factor - 1);
    }
    for (int i = 0; i < delta->lag_count; i++) {
        double angle = omega * delta->lags[i].delay;
        delta->weight[i] = line->weight[i] * (angle != 0 ? CMPLX(cos(angle), -sin(angle)) : 1);
    }
}

// Along the line |z − 1|² = rise² + chord², and momentum multiplies that by factor² + bend·chord².
double characteristic_frequency_at(const CharacteristicMatrix *delta, double reach) {
    const Line *line = &delta->line;
    double factor = creal(characteristic_lag_factor(delta, line->rise)), phi = line->rise * factor;
    double square = fmax(0, (reach - phi) * (reach + phi));
    if (delta->inertia > 0 && square > 0) {
        double bend = delta->inertia * (1 + delta->inertia) * exp(-2 * line->sigma);
        double half = (factor * factor + bend * line->rise * line->rise) / 2;
        square = isinf(square) ? square : square / (half + sqrt(half * half + bend * square));
    }
    double chord = sqrt(square);
    return delta->discrete ? 2 * asin(fmin(1, chord / (2 * exp(line->sigma / 2)))) : chord;
}

UNROLLED void combine(const CharacteristicMatrix *delta, int n, int count, double sign,
                      Complex *restrict sum) {
    for (int k = 0; count == 0 && k < n * n; k++)
        sum[k] = 0;
    for (int i = 0; i < count; i++) {
        Complex weight = sign * delta->weight[i];
        const double *restrict matrix = delta->lags[i].matrix;
        for (int k = 0; k < n * n; k++)
            sum[k] = i ? sum[k] + weight * matrix[k] : weight * matrix[k];
    }
}

UNROLLED Complex invert(CharacteristicMatrix *delta, int n, int count) {
    if (!effort_spend(delta->effort, delta->cost))
        return 0;
    Complex phi = delta->phi, *inverse = delta->inverse;
    combine(delta, n, count, -1, inverse);
    for (int i = 0; i < n; i++)
        inverse[i * n + i] += phi;
    return n <= 2 ? dense_invert_small(n, inverse) : solver_invert(&delta->solver, inverse);
}

UNROLLED Complex solve(CharacteristicMatrix *delta, int n, int count) {
    Complex determinant = invert(delta, n, count);
    if (determinant == 0)
        return 0;
    Complex *restrict slope = delta->slope, *restrict solved = delta->solved;
    Complex phi_slope = delta->phi_slope;
    for (int k = 0; k < n * n; k++)
        slope[k] = phi_slope * delta->inverse[k];
    for (int i = 0; i < count; i++) {
        const Lag *lag = &delta->lags[i];
        memset(solved, 0, (size_t)n * n * sizeof *solved);
        // A complex matrix is a real one with twice the rows.
        dense_add_product(2 * n, n, n, 1, (const double *)delta->inverse, lag->matrix,
                          (double *)solved);
        delta->solved_trace[i] = complex_trace(n, solved);
        if (lag->delay == 0)
            continue;
        delta->solved_square[i] = complex_square(n, solved);
        Complex factor = lag->delay * delta->weight[i];
        for (int k = 0; k < n * n; k++)
            slope[k] += factor * solved[k];
    }
    return determinant;
}

Complex characteristic_invert(CharacteristicMatrix *delta) {
    int n = delta->size, count = delta->lag_count;
    return n != 2       ? invert(delta, n, count)
           : count == 2 ? invert(delta, 2, 2)
                        : invert(delta, 2, count);
}

Complex characteristic_solve(CharacteristicMatrix *delta) {
    int n = delta->size, count = delta->lag_count;
    return n == 1   ? solve(delta, 1, count)
           : n == 2 ? solve(delta, 2, count)
                    : solve(delta, n, count);
}

Complex *characteristic_combine(CharacteristicMatrix *delta) {
    combine(delta, delta->size, delta->lag_count, 1, delta->slope);
    return delta->slope;
}

bool characteristic_eigenvalues(CharacteristicMatrix *delta, Complex *matrix) {
    double summing = delta->cost - solver_invert_cost(delta->size);
    return effort_spend(delta->effort, summing + solver_eigenvalues_cost(delta->size)) &&
           solver_eigenvalues(&delta->solver, matrix, delta->eigenvalues);
}

Complex characteristic_nearest_eigenvalue(CharacteristicMatrix *delta, Complex *matrix,
                                          Complex guess) {
    if (!effort_spend(delta->effort, delta->cost + solver_invert_cost(delta->size)))
        return NAN;
    return solver_nearest_eigenvalue(&delta->solver, matrix, guess);
}
