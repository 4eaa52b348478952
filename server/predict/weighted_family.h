// The equations of a loop as one group's fixed delay varies, and its weight with it. The weight may
// move the equilibrium too, and so change every Jacobian. Between whole delays it is a straight
// line. Under a decreasing alpha they are the equations of the limit.
#pragma once

#include "stability/verdict.h"

// `held` has fixed delays, and no obstacle at this equilibrium. NULL if the group has no weight.
const EquationFamily *weighted_family(Arena *arena, const Judge *held, size_t index, size_t varied);
