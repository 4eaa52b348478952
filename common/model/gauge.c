#include "model/gauge.h"

#include "model/difference.h"

#include <math.h>

// Differences over two widths that disagree by more than this have met a jump or a corner.
static const double ROUGH = 1e-2, NEGLIGIBLE = 1e-3;

Gauge gauge_open(Arena *arena, const Problem *problem, LinearSolver *solve) {
    Gauge gauge = {.problem = problem, .solve = solve, .cost = (double)problem->dimension};
    if (problem->type->open_gauge)
        problem->type->open_gauge(&gauge, arena);
    if (!problem->type->jacobian)
        gauge.jacobian_cost = DIFFERENCE_POINTS * (double)problem->dimension * gauge.cost;
    return gauge;
}

Score gauge_score(Gauge *gauge, const double *theta) {
    if (gauge->reason || !gauge->problem->type->score)
        return (Score){NAN, NAN};
    return gauge->problem->type->score(gauge, theta);
}

Matrix gauge_jacobian(Gauge *gauge, const EvaluatorModel *model, const double *theta,
                      Arena *arena) {
    const ProblemType *type = gauge->problem->type;
    if (type->jacobian)
        return type->jacobian(gauge, model, theta, arena);
    size_t p = gauge->problem->dimension;
    double *columns = arena_doubles(arena, p * p), *f = arena_doubles(arena, DIFFERENCE_POINTS * p);
    double *point = arena_copy(arena, theta, p * sizeof *theta), largest = 0, roughness = 0;
    for (size_t j = 0; j < p; j++) {
        double step = difference_step(theta[j]);
        for (size_t at = 0; at < DIFFERENCE_POINTS; at++) {
            point[j] = difference_point(theta[j], step, at);
            type->mean(gauge, model, point, f + at * p);
        }
        point[j] = theta[j];
        for (size_t i = 0; i < p; i++) {
            double slope = columns[j * p + i] = difference_slope(f + i, p, step);
            if (!isfinite(slope))
                return (Matrix){0};
            largest = fmax(largest, fabs(slope));
            roughness = fmax(roughness, difference_roughness(f + i, p, step));
        }
    }
    return roughness > ROUGH * largest + NEGLIGIBLE ? (Matrix){0} : (Matrix){p, 0, columns};
}
