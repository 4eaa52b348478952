// The problem's noise in the sum of several copies' replies. The copies are independent, so their
// covariances add. Markov noise's moves, and the sensitivity, stay those of one copy.
#pragma once

#include "model/mean_field.h"
#include "model/scenario.h"

// Of `count` copies of one group, from `plans` on. Where they differ and are too many to keep, it
// counts as coloured.
ReplyNoise noise_sum(Arena *arena, MeanField *mean_field, const EvaluatorPlan *plans, size_t count,
                     const double *theta);
