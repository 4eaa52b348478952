// Saad and Schultz's GMRES, for a linear system that is known only by its products.
#pragma once

#include "analysis/effort.h"

#include <stddef.h>

typedef struct {
    size_t size;
    void *context;
    void (*multiply)(void *context, const double *x, double *product);
    void (*precondition)(void *context, const double *x, double *solved); // roughly the inverse
    double cost;                                                          // of the two together
    double tolerance; // of the residual, as a share of b
} LinearOperator;

// True once the residual, worked out afresh, is within the tolerance or the rounding of x. The
// matrix must have a norm near 1.
bool gmres_solve(const LinearOperator *matrix, const double *b, double *x, Effort *effort);
