#include "formula/quadrature.h"

#include <math.h>

static const double REACH = 8; // deviations

Quadrature quadrature_make(size_t normals) {
    // Even counts put no point on 0, where formulas tend to jump.
    static const size_t AXIS_SIZES[] = {1, FINEST_AXIS, 40, 20};
    Quadrature rule = {.normals = normals,
                       .axis_size = 3,
                       .size = 1,
                       .nodes = {-sqrt(3), 0, sqrt(3)}, // Gauss and Hermite's
                       .weights = {1. / 6, 2. / 3, 1. / 6}};
    if (normals <= 3) {
        size_t count = rule.axis_size = AXIS_SIZES[normals];
        double total = 0;
        for (size_t i = 0; i < count; i++) {
            double z = rule.nodes[i] = REACH * ((double)(2 * i + 1) / (double)count - 1);
            total += rule.weights[i] = exp(-z * z / 2);
        }
        for (size_t i = 0; i < count; i++)
            rule.weights[i] /= total;
    }
    for (size_t j = 0; j < normals; j++)
        rule.size *= rule.axis_size;
    return rule;
}

double quadrature_point(const Quadrature *rule, size_t index, double *z) {
    double weight = 1;
    for (size_t j = 0; j < rule->normals; j++, index /= rule->axis_size) {
        z[j] = rule->nodes[index % rule->axis_size];
        weight *= rule->weights[index % rule->axis_size];
    }
    return weight;
}
