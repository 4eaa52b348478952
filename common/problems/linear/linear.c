#include "linear/linear.h"

#include "model/mean_field.h"

typedef struct {
    Problem problem;
    Matrix a;
    const double *b; // or NULL
} Linear;

static Problem *linear_read(Field field, const Site *site) {
    (void)site;
    field_keys(field, NAMES("type", "A", "b", "dimension"));
    Field a = field_get(field, "A"), b = field_get(field, "b");
    size_t implied = json_is_array(a.json) ? json_array_size(a.json) : json_array_size(b.json);
    Field dimension = field_or(field, "dimension", json_integer((json_int_t)max_size(implied, 1)));
    size_t p = (size_t)field_integer(dimension, 1, MAX_DIMENSIONS);

    Linear *linear = arena_new(field.reader->arena, Linear, 1);
    linear->problem = (Problem){.type = &LINEAR_PROBLEM, .dimension = p, .root_kind = ROOTS_AFFINE};
    linear->a = matrix_read(a, p);
    linear->b = b.json ? field_vector(b, p) : NULL;
    return &linear->problem;
}

static bool linear_open(Evaluator *evaluator, Arena *arena, Failure *failure) {
    (void)failure;
    const Linear *linear = (const Linear *)evaluator->problem;
    size_t p = linear->problem.dimension, lanes = evaluator->paths.lanes;
    if (linear->b) {
        evaluator->workspace = arena_doubles(arena, p * lanes);
        vector_spread(linear->b, p, lanes, evaluator->workspace);
    }
    return true;
}

static bool linear_evaluate(Evaluator *evaluator, int64_t k, const double *theta, double *y,
                            Failure *failure) {
    (void)k, (void)failure;
    const Linear *linear = (const Linear *)evaluator->problem;
    matrix_apply(&linear->a, 1, theta, evaluator->workspace, y, evaluator->paths.lanes);
    return true;
}

static void linear_mean(MeanField *mean_field, const EvaluatorModel *model, const double *theta,
                        double *f) {
    (void)model;
    const Linear *linear = (const Linear *)mean_field->problem;
    matrix_apply(&linear->a, 1, theta, linear->b, f, 1);
}

static Matrix linear_jacobian(MeanField *mean_field, const EvaluatorModel *model,
                              const double *theta, Arena *arena) {
    (void)model, (void)theta, (void)arena;
    return ((const Linear *)mean_field->problem)->a;
}

const ProblemType LINEAR_PROBLEM = {
    .name = "linear",
    .read = linear_read,
    .open = linear_open,
    .evaluate = linear_evaluate,
    .mean = linear_mean,
    .jacobian = linear_jacobian,
};
