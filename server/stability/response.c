#include "stability/response.h"

// A scatter under this part of the squared Jacobian is the error of differences.
static const double NEGLIGIBLE_SCATTER = 1e-16;

static const double *offset_of(Arena *arena, MeanField *mean_field, const Root *root,
                               const EvaluatorModel *model, const Matrix *jacobian) {
    const Problem *problem = mean_field->problem;
    size_t p = problem->dimension;
    double *offset = arena_doubles(arena, p), *gap = arena_doubles(arena, p);
    problem->type->mean(mean_field, model, root->centre, offset);
    for (size_t j = 0; j < p; j++) {
        gap[j] = (root->point ? root->point[j] : 0) - root->centre[j];
        offset[j] += model->noise.bias && !problem->noise_inputs ? model->noise.bias[j] : 0;
    }
    matrix_apply(jacobian, 1, gap, offset, offset, 1);
    return offset;
}

static Matrix unless_under(double least, const double *entries, size_t p) {
    double trace = 0;
    for (size_t j = 0; j < p; j++)
        trace += entries[j * p + j];
    return trace > least ? (Matrix){p, 0, entries} : (Matrix){0};
}

Response response_at(Arena *arena, MeanField *mean_field, const Root *root,
                     const Scenario *scenario, size_t evaluator) {
    const Problem *problem = scenario->problem;
    const EvaluatorModel *model = &scenario->evaluators[evaluator].model;
    const Matrix *jacobian = &root->jacobians[evaluator];
    Response response = {.offset = model->noise.bias, .added = model->noise};
    response.added.bias = NULL;
    if (problem->root_kind == ROOTS_AFFINE)
        return response;
    size_t p = problem->dimension;
    double *covariance = arena_doubles(arena, p * p), *scatter = arena_doubles(arena, p * p), size;
    response.offset = offset_of(arena, mean_field, root, model, jacobian);
    if (problem->type->covariance)
        response.reason =
            problem->type->covariance(mean_field, model, root->centre, covariance, scatter);
    vector_distance_squared(jacobian->columns, NULL, p * p, 1, &size);
    response.covariance = unless_under(0, covariance, p);
    response.scatter = unless_under(NEGLIGIBLE_SCATTER * size, scatter, p);
    Noise *added = &response.added;
    if (problem->noise_inputs) {
        if (added->relative > 0)
            response.reason = "relative noise passes through the formulas: use simulate";
        added->std = added->relative = 0;
    } else if (added->std == 0 && added->relative == 0) {
        added->correlation = 0;
    } else if (added->correlation != 0 && (response.covariance.size || response.scatter.size)) {
        response.reason = "correlated noise is added to the batches' own: use simulate";
    }
    return response;
}
