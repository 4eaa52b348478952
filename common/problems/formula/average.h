// The mean of a user's function of a few standard normals, which may be steep or jump.
#pragma once

#include "formula/quadrature.h"

typedef double Integrand(void *context, const double *z);

typedef struct {
    Quadrature rule, check;
} Average;

Average average_make(size_t normals);

// The rule's sum, unchecked.
double average_roughly(const Average *average, Integrand *f, void *context);

// Where the two rules disagree, a function of one normal is integrated adaptively. For more
// normals the result is then NaN, unless the gap is a small part of the function's deviation.
double average_checked(const Average *average, Integrand *f, void *context);

// The mean over many evenly scattered points: good to about a thousandth of the deviation, however
// the function jumps, but too grainy to take slopes of. NaN if rare values rule it.
double average_scattered(size_t normals, Integrand *f, void *context);
