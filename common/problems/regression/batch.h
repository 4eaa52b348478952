// The second-order properties of a fit, as dense [dimension][dimension] matrices.
#pragma once

#include "regression/fit.h"

// Adds the Jacobian of fit_direction on all rows, which is minus the Hessian of the loss.
void batch_jacobian(Fit *fit, const Rows *rows, const double *theta, double *out);

// Adds the covariance of fit_direction on `batch` rows drawn with replacement.
void batch_covariance(Fit *fit, const Rows *rows, size_t batch, const double *theta, double *out);

// Sets the scatter of such a batch, as ProblemType.covariance defines it.
void batch_scatter(Fit *fit, const Rows *rows, size_t batch, const double *theta, double *out);
