#include "model/mean_field.h"

#include "model/difference.h"

#include <math.h>

// Differences over two widths that disagree by more than this have met a jump or a corner.
static const double ROUGH = 1e-2, NEGLIGIBLE = 1e-3;

MeanField mean_field_open(Arena *arena, const Problem *problem, LinearSolver *solve) {
    MeanField mean_field = {.problem = problem, .solve = solve, .cost = (double)problem->dimension};
    if (problem->type->open_mean_field)
        problem->type->open_mean_field(&mean_field, arena);
    if (!problem->type->jacobian)
        mean_field.jacobian_cost = DIFFERENCE_POINTS * (double)problem->dimension * mean_field.cost;
    return mean_field;
}

Score mean_field_score(MeanField *mean_field, const double *theta) {
    if (mean_field->reason || !mean_field->problem->type->score)
        return (Score){NAN, NAN};
    return mean_field->problem->type->score(mean_field, theta);
}

Score mean_field_test(MeanField *mean_field, const double *theta) {
    const Problem *problem = mean_field->problem;
    return problem->has_test ? problem->type->test(mean_field, theta) : (Score){NAN, NAN};
}

Matrix mean_field_jacobian(MeanField *mean_field, const EvaluatorModel *model, const double *theta,
                           Arena *arena) {
    const ProblemType *type = mean_field->problem->type;
    if (type->jacobian)
        return type->jacobian(mean_field, model, theta, arena);
    size_t p = mean_field->problem->dimension;
    double *columns = arena_doubles(arena, p * p), *f = arena_doubles(arena, DIFFERENCE_POINTS * p);
    double *point = arena_copy(arena, theta, p * sizeof *theta), largest = 0, roughness = 0;
    for (size_t j = 0; j < p; j++) {
        double step = difference_step(theta[j]);
        for (size_t at = 0; at < DIFFERENCE_POINTS; at++) {
            point[j] = difference_point(theta[j], step, at);
            type->mean(mean_field, model, point, f + at * p);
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

ReplyNoise mean_field_noise(MeanField *mean_field, const EvaluatorModel *model, const double *theta,
                            Arena *arena) {
    const ProblemType *type = mean_field->problem->type;
    if (mean_field->reason)
        return reply_noise_coloured(true, mean_field->reason);
    return type->noise ? type->noise(mean_field, model, theta, arena) : (ReplyNoise){0};
}
