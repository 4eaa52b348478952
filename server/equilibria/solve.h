// Linear equations, on LAPACK.
#pragma once

#include "model/mean_field.h"

// Solves matrix x = b, and returns the reciprocal condition number, or 0 if x is of no use. The
// matrix is equilibrated first, so that units do not pass for singularity.
double solve_equilibrated(const Matrix *matrix, const double *b, double *x);

// For matrices that are well scaled, and too large to copy.
LinearSolver solve_linear;
