// The second-order properties of a fit, as dense [dimension][dimension] matrices.
#pragma once

#include "regression/fit.h"

// Adds the Jacobian of fit_direction on all rows, which is minus the Hessian of the loss.
void batch_jacobian(Fit *fit, const Rows *rows, const double *theta, double *out);

// The randomness of fit_direction on `batch` rows drawn with replacement; 0 is all the rows.
ReplyNoise batch_noise(Arena *arena, Objective objective, const Rows *rows, size_t batch,
                       const double *theta);
