// The paper's examples and other people's equations, as loops.
#pragma once

#include "analysis/equation.h"

#define AMPLE_EFFORT (&(Effort){2e10})

// θ[n+1] = θ[n] + α·(held·θ[n] + varied·θ[n − delay])
LinearLoop loop_of(int dimension, const double *held, const double *varied, double alpha,
                   int64_t delay);

LinearLoop example1(double alpha, int64_t delay);
LinearLoop example2(int64_t mobile_delay, int64_t cloud_delay);
LinearLoop example3(double alpha, int64_t delay);
