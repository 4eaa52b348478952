// An evaluator's reply near a root, before its gain. With e = theta - root,
//   y = offset + Jacobian e + noise,   Cov noise = covariance + |e|^2 scatter
// besides any noise that the scenario adds.
#pragma once

#include "equilibria/equilibria.h"

typedef struct {
    const double *offset;       // [dimension], bias included; NULL for none
    Matrix covariance, scatter; // of size 0 where there is none
    Noise added;                // what is left for the caller to add; it has no bias
    const char *reason;         // why the noise cannot be put like this, or NULL
} Response;

Response response_at(Arena *arena, MeanField *mean_field, const Root *root,
                     const Scenario *scenario, size_t evaluator);
