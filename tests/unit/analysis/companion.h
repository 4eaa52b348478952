// Second opinions from the loop written as x[n+1] = C·x[n], where x stacks the latest d + 1 errors.
#pragma once

#include "analysis/linear_loop.h"

// The spectral radius of C.
double companion_radius(const LinearLoop *loop);

// The mean of E|θ − root|² over the steps n > steps/2, from x's mean and covariance. For a root
// at 0, white noise and a fixed start.
double companion_mean_square(const LinearLoop *loop);
