// The paper's examples and other people's equations, as loops.
#pragma once

#include "analysis/equation.h"

#define AMPLE_EFFORT (&(Effort){2e10})

// Zeroed, and kept until the program ends. Threads may call it.
void *example_memory(size_t count, size_t size);

// The two terms of the loops below.
enum { HELD, VARIED };

// θ[n+1] = θ[n] + α·(held·θ[n] + varied·θ[n − delay])
LinearLoop loop_of(int dimension, const double *held, const double *varied, double alpha,
                   int64_t delay);

LinearLoop example1(double alpha, int64_t delay);
LinearLoop example2(int64_t mobile_delay, int64_t cloud_delay);
LinearLoop example3(double alpha, int64_t delay);

// One to three components and three to six terms, with noise, bias and delays up to 7. Some terms
// share a delay, start late or are zero. Small steps are stable more often than not.
LinearLoop random_loop(uint64_t *seed);
