// One block's matrix Δ = φ·I − Σ_i weight_i·B_i, and the products with its inverse that root
// finding, root counting and the frequency sweeps all need.
#pragma once

#include "analysis/dense.h"
#include "analysis/equation.h"

// Δ(s) has φ = φ(s) and weight_i = α·exp(−s·d_i).
typedef struct {
    Complex phi, phi_slope;
    Complex weight[TERM_COUNT];
} Coefficients;

typedef struct {
    const Block *block;
    double alpha;
    double delay[TERM_COUNT]; // a term that is zero here takes the other's delay
    double longest_delay;
    bool discrete;
    Effort *effort;
    Solver solver;
    Complex *inverse;            // Δ⁻¹
    Complex *solved[TERM_COUNT]; // Δ⁻¹·B_i
    Complex *slope;              // Δ⁻¹·dΔ/ds, whose eigenvalues are about 1/(s − root)
    Complex *eigenvalues;
} CharacteristicMatrix;

CharacteristicMatrix characteristic_make(Arena *arena, const Equation *equation, const Block *block,
                                         Effort *effort);

// The coefficients along the vertical line Re s = sigma, with the exponentials taken once.
typedef struct {
    double sigma;
    double phi; // φ(sigma)
    double weight[TERM_COUNT];
    double reach; // no root on or right of the line has a larger |φ|
} Line;

Line characteristic_line(const CharacteristicMatrix *delta, double sigma);
Coefficients characteristic_coefficients(const CharacteristicMatrix *delta, const Line *line,
                                         double omega);

// The least ω at which |φ| on the line is `reach` or more; at most π for the iteration.
double characteristic_frequency_at(const CharacteristicMatrix *delta, const Line *line,
                                   double reach);

// Fills `inverse`. Returns a positive multiple of det Δ: 0 if it is singular or effort has run out.
Complex characteristic_invert(CharacteristicMatrix *delta, const Coefficients *at);

// The same, and fills `solved` and `slope` too.
Complex characteristic_solve(CharacteristicMatrix *delta, const Coefficients *at);

// Σ_i weight_i·B_i, in the space of `slope`.
Complex *characteristic_combine(CharacteristicMatrix *delta, const Complex weight[TERM_COUNT]);

// Each overwrites the matrix. The first fills `eigenvalues`; the second is NaN on failure.
bool characteristic_eigenvalues(CharacteristicMatrix *delta, Complex *matrix);
Complex characteristic_nearest_eigenvalue(CharacteristicMatrix *delta, Complex *matrix,
                                          Complex guess);
