#include "formula/quadrature.h"

#include <math.h>

static const double REACH = 8; // deviations

enum { MAX_EVEN_AXES = 3 };

// `shift` moves the points by that part of their spacing.
static Quadrature space_evenly(size_t normals, double shift) {
    // Even counts put no point on 0, where formulas tend to jump.
    static const size_t AXIS_SIZES[] = {1, FINEST_AXIS, 40, 20};
    size_t count = AXIS_SIZES[normals];
    Quadrature rule = {.normals = normals,
                       .axis_size = count,
                       .size = (size_t)lround(pow((double)count, (double)normals))};
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        double z = rule.nodes[i] = REACH * ((2 * ((double)i + shift) + 1) / (double)count - 1);
        total += rule.weights[i] = exp(-z * z / 2);
    }
    for (size_t i = 0; i < count; i++)
        rule.weights[i] /= total;
    return rule;
}

// The weights are the means of Lagrange's polynomials.
static Quadrature use_three_points(size_t normals, double a, double b, double c) {
    Quadrature rule = {normals, 3, (size_t)lround(pow(3, (double)normals)), {a, b, c}, {0}};
    for (size_t i = 0; i < 3; i++) {
        double z = rule.nodes[i], u = rule.nodes[(i + 1) % 3], v = rule.nodes[(i + 2) % 3];
        rule.weights[i] = (1 + u * v) / ((z - u) * (z - v));
    }
    return rule;
}

// Gauss and Hermite's three points.
Quadrature quadrature_make(size_t normals) {
    return normals <= MAX_EVEN_AXES ? space_evenly(normals, 0)
                                    : use_three_points(normals, -sqrt(3), 0, sqrt(3));
}

// These three are exact to degree four.
Quadrature quadrature_make_check(size_t normals) {
    return normals <= MAX_EVEN_AXES
               ? space_evenly(normals, 1. / 3)
               : use_three_points(normals, (-2 - sqrt(7)) / 3, (-2 + sqrt(7)) / 3, 2);
}

double quadrature_point(const Quadrature *rule, size_t index, double *z) {
    double weight = 1;
    for (size_t j = 0; j < rule->normals; j++, index /= rule->axis_size) {
        z[j] = rule->nodes[index % rule->axis_size];
        weight *= rule->weights[index % rule->axis_size];
    }
    return weight;
}
