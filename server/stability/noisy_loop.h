// A linearisation with its noise, in the form that the theory of second moments takes.
#pragma once

#include "moments/random_loop.h"
#include "stability/delays.h"
#include "stability/linearisation.h"

// A group's noise after its gain, summed over the components. Matrices are size x size, and NULL
// is 0.
typedef struct {
    const double *white, *correlated; // covariances at the equilibrium
    const double *relative;           // for each unit by which |theta|^2 is more than there
} NoiseCovariances;

NoiseCovariances noisy_loop_covariances(Arena *arena, const Linearisation *linearisation,
                                        const LinearGroup *group);

// With `is_homogeneous` the loop has only what multiplies the
// error, which is all that its growth needs. Returns why second moments do not determine it, or
// NULL.
const char *noisy_loop_make(Arena *arena, const Linearisation *linearisation, const Delays *delays,
                            bool is_homogeneous, RandomLoop *loop);

// Whether some copies are too many for the exact growth, unless the delays have large fleets.
bool noisy_loop_needs_large_fleets(const Linearisation *linearisation, const Delays *delays);
