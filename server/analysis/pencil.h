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
} Pencil;

Pencil pencil_make(Arena *arena, const Equation *equation, const Block *block, Effort *effort);

// The coefficients along the vertical line Re s = sigma, with the exponentials taken once.
typedef struct {
    double sigma;
    double phi; // φ(sigma)
    double weight[TERM_COUNT];
    double reach; // no root on or right of the line has a larger |φ|
} Line;

Line pencil_line(const Pencil *pencil, double sigma);
Coefficients pencil_coefficients(const Pencil *pencil, const Line *line, double omega);

// The least ω at which |φ| on the line is `reach` or more; at most π for the iteration.
double pencil_frequency_at(const Pencil *pencil, const Line *line, double reach);

// Fills `inverse`. Returns a positive multiple of det Δ: 0 if it is singular or effort has run out.
Complex pencil_invert(Pencil *pencil, const Coefficients *at);

// The same, and fills `solved` and `slope` too.
Complex pencil_solve(Pencil *pencil, const Coefficients *at);

// Σ_i weight_i·B_i, in the space of `slope`.
Complex *pencil_combine(Pencil *pencil, const Complex weight[TERM_COUNT]);

// Each overwrites the matrix. The first fills `eigenvalues`; the second is NaN on failure.
bool pencil_eigenvalues(Pencil *pencil, Complex *matrix);
Complex pencil_nearest_eigenvalue(Pencil *pencil, Complex *matrix, Complex guess);
