#pragma once

#include "model/mean_field.h"

// On LAPACK. With one right-hand side the matrix is equilibrated first, so that units do not pass
// for singularity.
LinearSolver solve_linear;
