// Means over a few independent standard normals, on a grid of evenly spaced points.
// With up to three it is exact to about 1e-10 for functions that turn slowly; with more, for
// polynomials of degree five.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MAX_NORMALS = 8, FINEST_AXIS = 128 };

typedef struct {
    size_t normals, axis_size;
    size_t size; // points in all
    double nodes[FINEST_AXIS], weights[FINEST_AXIS];
} Quadrature;

// For up to MAX_NORMALS. With none, there is one point.
Quadrature quadrature_make(size_t normals);

// A rule of that size with no point in common, and no symmetry to hide an error.
Quadrature quadrature_make_check(size_t normals);

// Writes the point as z[normals], and returns its weight.
double quadrature_point(const Quadrature *rule, size_t index, double *z);
