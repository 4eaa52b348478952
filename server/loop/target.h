// The roots of f, from which `error` is measured, and the Jacobian at each.
#pragma once

#include "model/scenario.h"

typedef struct {
    const double *point; // [dimension], or NULL for the origin
    Matrix jacobian;
} Root;

typedef struct {
    const Root *roots;
    size_t root_count;
    const char *reason; // why there is no root
} Target;

Target target_find(Arena *arena, const Scenario *scenario);

// The index of the root nearest to theta[dimension]. There must be one.
size_t target_nearest(const Target *target, const double *theta, size_t dimension);
