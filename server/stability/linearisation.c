#include "stability/linearisation.h"

#include "analysis/dense.h"
#include "analysis/real_matrix.h"
#include "loop/delay.h"

// Of what the same noise makes of a step across the line: the error of differences.
static const double NEGLIGIBLE_LEAK = 1e-12;
static const double FORMULA_COST = 15;

static bool is_dense(const Scenario *scenario, const Matrix *jacobians) {
    bool any = false;
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        any |= scenario->evaluators[i].gain.columns || jacobians[i].columns;
    return any;
}

size_t linearisation_size(Arena *arena, const Scenario *scenario) {
    const Problem *problem = scenario->problem;
    MeanField mean_field = {.problem = problem};
    if (problem->root_kind != ROOTS_AFFINE)
        return problem->dimension;
    const double *origin = arena_doubles(arena, problem->dimension);
    Matrix *jacobians = arena_new(arena, Matrix, scenario->evaluator_count);
    FOR_EACH_GROUP(i, scenario)
        jacobians[i] =
            mean_field_jacobian(&mean_field, &scenario->evaluators[i].model, origin, arena);
    return is_dense(scenario, jacobians) ? problem->dimension : 1;
}

static const double *entries_of(Arena *arena, Matrix matrix, size_t size) {
    if (matrix.columns)
        return matrix.columns;
    double *entries = arena_doubles(arena, size * size);
    for (size_t j = 0; j < size; j++)
        entries[j * size + j] = matrix.scale;
    return entries;
}

static void set_matrices(Arena *arena, Linearisation *made) {
    const Scenario *scenario = made->scenario;
    int p = (int)(scenario->problem->dimension / made->copies), size = made->size;
    made->gains = arena_new(arena, const double *, scenario->evaluator_count);
    made->matrices = arena_new(arena, const double *, scenario->evaluator_count);
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        const Matrix *gain = &scenario->evaluators[i].gain;
        Matrix product = dense_add_matrix_product(arena, &(Matrix){gain->size, 0, NULL}, 1, gain,
                                                  &made->jacobians[i]);
        made->gains[i] = entries_of(arena, *gain, (size_t)p);
        made->matrices[i] = entries_of(arena, product, (size_t)p);
        if (!made->basis)
            continue;
        double *image = arena_doubles(arena, (size_t)p * size);
        dense_multiply(p, p, size, made->matrices[i], made->basis, image);
        made->gains[i] = dense_transposed_product(arena, size, p, p, made->basis, made->gains[i]);
        made->matrices[i] = dense_transposed_product(arena, size, p, size, made->basis, image);
    }
}

static bool is_workable(const double *matrix, size_t count) {
    double norm = sqrt(sum_of_squares(matrix, count));
    return norm <= 1 || equation_scale_is_workable(norm);
}

static Equation split(Arena *arena, int size, const double *const *matrices, size_t count,
                      double alpha) {
    LinearLoop loop = {.dimension = size,
                       .copies = 1,
                       .term_count = (int)count,
                       .terms = arena_new(arena, LinearTerm, count),
                       .alpha = alpha};
    for (size_t i = 0; i < count; i++) {
        if (!is_workable(matrices[i], (size_t)size * size))
            return (Equation){0};
        loop.terms[i].matrix = dense_from_rows(arena, size, matrices[i]);
    }
    return equation_make(arena, &loop);
}

Linearisation linearisation_make(Arena *arena, const Scenario *scenario,
                                 const Equilibria *equilibria, size_t index, double effort) {
    size_t p = scenario->problem->dimension;
    size_t left_out =
        equilibria->roots.count && !equilibria->is_coupled ? equilibria->free_count : 0;
    Linearisation made = {.scenario = scenario,
                          .equilibria = equilibria,
                          .noises = arena_new(arena, ReplyNoise, scenario->evaluator_count),
                          .point = equilibria->points.items[index],
                          .jacobians = equilibria->tangents[index].jacobians,
                          .basis = left_out ? equilibria->basis + left_out * p : NULL};
    bool is_plain = !is_dense(scenario, made.jacobians);
    made.size = is_plain ? 1 : (int)(p - left_out);
    made.copies = is_plain ? p : 1;
    set_matrices(arena, &made);
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        const EvaluatorModel *model = &scenario->evaluators[i].model;
        if (scenario->problem->type->noise)
            made.noises[i] =
                mean_field_noise(equilibria->mean_field, model,
                                 made.point ? made.point : arena_doubles(arena, p), arena);
        made.has_multiplying_noise |= made.noises[i].multiplies || model->noise.relative > 0;
    }
    if (solver_eigenvalues_cost(made.size) / 2 <= effort)
        made.equation = split(arena, made.size, made.matrices, scenario->evaluator_count,
                              scenario->alpha.scale);
    return made;
}

double linearisation_reply_cost(const Linearisation *linearisation, size_t evaluator) {
    const ReplyNoise *noise = &linearisation->noises[evaluator];
    const MeanField *mean_field = linearisation->equilibria->mean_field;
    if (noise->reply_cost > 0)
        return noise->reply_cost / 2;
    return noise->multiplies || noise->covariance || noise->reason
               ? FORMULA_COST * (double)mean_field->problem->dimension
               : mean_field->cost / 2;
}

// The size of the noise that one evaluator makes of errors in `count` directions.
static double scatter_along(const ReplyNoise *noise, const double *directions, size_t count,
                            size_t p) {
    Arena scratch = {0};
    double *second = arena_doubles(&scratch, p * p), *sum = arena_doubles(&scratch, p * p);
    for (size_t j = 0; j < count; j++)
        dense_add_product((int)p, 1, (int)p, 1, directions + j * p, directions + j * p, second);
    noise->add_scatter(noise->context, second, NULL, sum);
    double size = sqrt(sum_of_squares(sum, p * p));
    arena_free(&scratch);
    return size;
}

bool linearisation_leaks(const Linearisation *linearisation) {
    const Scenario *scenario = linearisation->scenario;
    const Equilibria *equilibria = linearisation->equilibria;
    size_t p = scenario->problem->dimension;
    bool leaks = false;
    for (size_t i = 0; linearisation->basis && i < scenario->evaluator_count; i++) {
        const ReplyNoise *noise = &linearisation->noises[i];
        leaks |= scenario->evaluators[i].model.noise.relative > 0 ||
                 (noise->add_scatter &&
                  scatter_along(noise, equilibria->basis, equilibria->free_count, p) >
                      NEGLIGIBLE_LEAK * scatter_along(noise, equilibria->basis, p, p));
    }
    return leaks;
}

Linearisation linearisation_whole(Arena *arena, const Linearisation *linearisation) {
    Linearisation whole = *linearisation;
    whole.size = (int)whole.scenario->problem->dimension;
    whole.basis = NULL;
    whole.equation = (Equation){0};
    set_matrices(arena, &whole);
    return whole;
}

Equation linearisation_equation(Arena *arena, const Linearisation *linearisation,
                                const int64_t *delays) {
    Equation equation = linearisation->equation;
    double *held = arena_doubles(arena, (size_t)equation.term_count);
    for (int term = 0; term < equation.term_count; term++)
        held[term] = (double)delays[term];
    equation.delays = held;
    equation.skips_line = linearisation->equilibria->is_coupled;
    return equation;
}

Equation linearisation_limit(Arena *arena, const Linearisation *linearisation) {
    const Scenario *scenario = linearisation->scenario;
    size_t entries = (size_t)linearisation->size * linearisation->size;
    if (linearisation->size > LARGEST_JACOBIAN)
        return (Equation){0};
    double *sum = arena_doubles(arena, entries);
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        double share = delay_reply_share(&scenario->evaluators[i].delay);
        for (size_t k = 0; k < entries; k++)
            sum[k] += share * linearisation->matrices[i][k];
    }
    return equation_of_dde(split(arena, linearisation->size, (const double *[]){sum}, 1, 1));
}

double *vector_difference(Arena *arena, const double *a, const double *b, size_t size) {
    double *difference = arena_doubles(arena, size);
    for (size_t j = 0; j < size; j++)
        difference[j] = (a ? a[j] : 0) - (b ? b[j] : 0);
    return difference;
}

const double *linearisation_root(const Linearisation *linearisation) {
    const Points *roots = &linearisation->equilibria->roots;
    if (roots->count < 2)
        return roots->count ? roots->items[0] : NULL;
    Arena scratch = {0};
    size_t nearest = points_nearest(
        roots, vector_difference(&scratch, linearisation->point, NULL, roots->dimension));
    arena_free(&scratch);
    return roots->items[nearest];
}

const double *linearisation_shift(Arena *arena, const Linearisation *linearisation) {
    const double *root = linearisation_root(linearisation);
    bool is_listed = linearisation->scenario->problem->root_kind == ROOTS_LISTED;
    bool is_shifted =
        linearisation->equilibria->is_shifted && !linearisation->scenario->problem->lacks_f;
    if (root == linearisation->point || !(is_shifted || is_listed))
        return NULL;
    return vector_difference(arena, linearisation->point, root,
                             linearisation->scenario->problem->dimension);
}

const double *linearisation_offset(Arena *arena, const Linearisation *linearisation,
                                   size_t evaluator) {
    const Scenario *scenario = linearisation->scenario;
    size_t p = scenario->problem->dimension;
    if (!linearisation->equilibria->is_shifted)
        return NULL;
    Search search = search_for_equilibria(arena, scenario, linearisation->equilibria->mean_field);
    double *reply = arena_doubles(arena, p), *offset = arena_doubles(arena, p);
    search_term_at(&search, &search.terms[evaluator],
                   vector_difference(arena, linearisation->point, NULL, p), reply);
    matrix_apply(&scenario->evaluators[evaluator].gain, 1, reply, NULL, offset, 1);
    return offset;
}

const double *linearisation_reduce(Arena *arena, const Linearisation *linearisation,
                                   const double *vector) {
    if (!vector || !linearisation->basis)
        return vector;
    return dense_transposed_product(arena, linearisation->size,
                                    (int)linearisation->scenario->problem->dimension, 1,
                                    linearisation->basis, vector);
}
