// One block's matrix Δ = φ·I − Σ_i weight_i·B_i, and the products with its inverse that root
// finding, root counting and the frequency sweeps all need. The sum is over the block's lags.
#pragma once

#include "analysis/dense.h"
#include "analysis/equation.h"

// The coefficients along the vertical line Re s = sigma, with the exponentials taken once.
typedef struct {
    double sigma;
    double rise;     // exp(sigma) − 1, or for the DDE sigma
    double steepest; // bounds |φ′| on the line, and for the iteration |φ″| too
    double *weight;  // α·exp(−sigma·d_i)
    double reach;    // no root on or right of the line has a larger |φ|
} Line;

typedef struct {
    int size, lag_count;
    Lag *lags;
    double alpha;               // the equation's step: α/(1 − β)
    double inertia;             // β/(1 − β), or 0 for the DDE
    double norm, longest_delay; // the sum and the largest over the lags
    bool discrete;
    Effort *effort;
    double cost; // of one inverse
    Solver solver;

    Line line;
    Complex rise;           // z − 1, or for the DDE s
    Complex phi, phi_slope; // φ(s) and dφ/ds
    Complex *weight;        // α·exp(−s·d_i)

    Complex *inverse;      // Δ⁻¹
    Complex *slope;        // Δ⁻¹·dΔ/ds, whose eigenvalues are about 1/(s − root)
    Complex *solved;       // Δ⁻¹·B_i for the last lag
    Complex *solved_trace; // of each Δ⁻¹·B_i
    double *solved_square; // the square of its Frobenius norm
    Complex *eigenvalues;
} CharacteristicMatrix;

// Its line is the imaginary axis.
CharacteristicMatrix characteristic_make(Arena *arena, const Equation *equation,
                                         const EquationBlock *block, Effort *effort);

// Returns the line's reach.
double characteristic_set_line(CharacteristicMatrix *delta, double sigma);

// Sets φ and the weights for s = sigma + iω on the line.
void characteristic_set_frequency(CharacteristicMatrix *delta, double omega);

// φ/(z − 1): what momentum does to a mode with this z − 1.
static inline Complex characteristic_lag_factor(const CharacteristicMatrix *delta, Complex rise) {
    return delta->inertia > 0
               ? 1 + delta->inertia * rise * conj(1 + rise) / squared_modulus(1 + rise)
               : 1;
}

// The least ω at which |φ| on the line is `reach` or more; at most π for the iteration.
double characteristic_frequency_at(const CharacteristicMatrix *delta, double reach);

// Fills `inverse`. Returns a positive multiple of det Δ: 0 if it is singular or effort has run out.
Complex characteristic_invert(CharacteristicMatrix *delta);

// The same, and fills `slope` and the `solved` fields too.
Complex characteristic_solve(CharacteristicMatrix *delta);

// Σ_i weight_i·B_i, in the space of `slope`.
Complex *characteristic_combine(CharacteristicMatrix *delta);

// Each overwrites the matrix. The first fills `eigenvalues`; the second is NaN on failure.
bool characteristic_eigenvalues(CharacteristicMatrix *delta, Complex *matrix);
Complex characteristic_nearest_eigenvalue(CharacteristicMatrix *delta, Complex *matrix,
                                          Complex guess);

UNROLLED Complex complex_trace(int size, const Complex *matrix) {
    Complex sum = matrix[0];
    for (int i = 1; i < size; i++)
        sum += matrix[i * size + i];
    return sum;
}

// The square of the Frobenius norm.
UNROLLED double complex_square(int size, const Complex *matrix) {
    return sum_of_squares((const double *)matrix, 2 * (size_t)size * size);
}
