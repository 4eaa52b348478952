#include "stability/linearisation.h"

#include "analysis/dense.h"
#include "analysis/real_matrix.h"
#include "formula/weight.h"
#include "loop/miniature.h"
#include "stability/noise_sum.h"

// Of what the same noise makes of a step across the line: the error of differences.
static const double NEGLIGIBLE_LEAK = 1e-12;
static const double FORMULA_COST = 15;

static bool is_dense(const Scenario *scenario, const Matrix *jacobians) {
    bool any = false;
    FOR_EACH_GROUP(i, scenario)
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

static Matrix scaled(Arena *arena, double factor, Matrix matrix) {
    return (Matrix){matrix.size, factor * matrix.scale,
                    dense_scaled(arena, factor, matrix.columns, matrix.size * matrix.size)};
}

// Of `count` dense matrices, each times its factor, or times 1 if `factors` is NULL.
static Matrix sum_of(Arena *arena, const Matrix *matrices, const double *factors, size_t count) {
    size_t p = matrices->size;
    double *sum = arena_doubles(arena, p * p);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < p * p; k++)
            sum[k] += (factors ? factors[i] : 1) * matrices[i].columns[k];
    return (Matrix){p, 0, sum};
}

const double *linearisation_matrix(Arena *arena, const Linearisation *linearisation,
                                   const Matrix *gain, const Matrix *jacobian) {
    int p = linearisation->inputs, size = linearisation->size;
    const double *matrix = entries_of(
        arena, dense_add_matrix_product(arena, &(Matrix){gain->size, 0, NULL}, 1, gain, jacobian),
        (size_t)p);
    if (!linearisation->basis)
        return matrix;
    double *image = arena_doubles(arena, (size_t)p * size);
    dense_multiply(p, p, size, matrix, linearisation->basis, image);
    return dense_transposed_product(arena, size, p, size, linearisation->basis, image);
}

Matrix linearisation_copy_jacobian(Arena *arena, const LinearGroup *group, size_t copy) {
    return group->jacobians ? group->jacobians[copy]
                            : scaled(arena, 1 / (double)group->count, group->jacobian);
}

// Of `count` copies from `plans` on.
static const double *sum_replies(Arena *arena, const Linearisation *linearisation,
                                 const EvaluatorPlan *plans, size_t count) {
    size_t p = linearisation->scenario->problem->dimension,
           unlike = plans->model.shares ? count : 1;
    if (!linearisation->equilibria->is_shifted)
        return NULL;
    Arena scratch = {0};
    Search search = {.mean_field = linearisation->equilibria->mean_field};
    const double *point = vector_difference(&scratch, linearisation->point, NULL, p);
    double *reply = arena_doubles(&scratch, p), *sum = arena_doubles(arena, p);
    for (size_t copy = 0; copy < unlike; copy++) {
        FieldTerm term = search_term_of(&plans[copy], 1);
        search_term_at(&search, &term, point, reply);
        matrix_apply(&(Matrix){p, (double)count / (double)unlike, NULL}, 1, reply, sum, sum, 1);
    }
    arena_free(&scratch);
    return sum;
}

const double *linearisation_copy_reply(Arena *arena, const Linearisation *linearisation,
                                       const LinearGroup *group, size_t copy) {
    return group->jacobians
               ? sum_replies(arena, linearisation, group->plan + copy, 1)
               : dense_scaled(arena, 1 / (double)group->count, group->reply, group->gain.size);
}

static void set_matrices(Arena *arena, const Linearisation *made, LinearGroup *group) {
    group->gain_entries = entries_of(arena, group->gain, (size_t)made->inputs);
    if (made->basis)
        group->gain_entries = dense_transposed_product(
            arena, made->size, made->inputs, made->inputs, made->basis, group->gain_entries);
    group->matrix = linearisation_matrix(arena, made, &group->gain, &group->jacobian);
}

static void set_noise(Arena *arena, const Linearisation *made, LinearGroup *group) {
    const Problem *problem = made->scenario->problem;
    group->added = group->plan->model.noise;
    if (problem->type->noise)
        group->own =
            noise_sum(arena, made->equilibria->mean_field, group->plan, group->count,
                      made->point ? made->point : arena_doubles(arena, problem->dimension));
}

// Gives a few copies their own descriptions, from the group's.
static void separate(Arena *arena, const Linearisation *made, LinearGroup *group, bool has_noise) {
    group->copies = NULL;
    if (group->count == 1 || group->count > MAX_SEPARATE_COPIES)
        return;
    LinearGroup *copies = arena_new(arena, LinearGroup, group->count);
    for (size_t copy = 0; copy < group->count; copy++) {
        LinearGroup *one = &copies[copy];
        if (copy && !group->jacobians) {
            *one = *copies;
            continue;
        }
        *one = (LinearGroup){group->plan + copy,
                             group->first + copy,
                             1,
                             group->gain,
                             linearisation_copy_jacobian(arena, group, copy),
                             .reply = linearisation_copy_reply(arena, made, group, copy)};
        set_matrices(arena, made, one);
        if (has_noise)
            set_noise(arena, made, one);
    }
    group->copies = copies;
}

static bool is_workable(const double *matrix, size_t count) {
    double norm = sqrt(sum_of_squares(matrix, count));
    return norm <= 1 || equation_scale_is_workable(norm);
}

static Equation split(Arena *arena, const Linearisation *linearisation,
                      const double *const *matrices, size_t count) {
    int size = linearisation->size;
    LinearLoop loop = {.dimension = size,
                       .copies = 1,
                       .term_count = (int)count,
                       .terms = arena_new(arena, LinearTerm, count),
                       .alpha = linearisation->scenario->alpha.scale,
                       .momentum = linearisation->scenario->momentum};
    for (size_t i = 0; i < count; i++) {
        if (!is_workable(matrices[i], (size_t)size * size))
            return (Equation){0};
        loop.terms[i].matrix = dense_from_rows(arena, size, matrices[i]);
    }
    return equation_make(arena, &loop);
}

Linearisation linearisation_make_quiet(Arena *arena, const Scenario *scenario,
                                       const Equilibria *equilibria, size_t index, double effort) {
    size_t p = scenario->problem->dimension;
    size_t left_out =
        equilibria->roots.count && !equilibria->is_coupled ? equilibria->free_count : 0;
    const Matrix *jacobians = equilibria->tangents[index].jacobians;
    bool is_plain = !is_dense(scenario, jacobians);
    LinearGroup *groups = arena_new(arena, LinearGroup, scenario_group_count(scenario));
    const double **matrices = arena_new(arena, const double *, scenario_group_count(scenario));
    Linearisation made = {.scenario = scenario,
                          .equilibria = equilibria,
                          .point = equilibria->points.items[index],
                          .size = is_plain ? 1 : (int)(p - left_out),
                          .inputs = is_plain ? 1 : (int)p,
                          .components = is_plain ? p : 1,
                          .basis = left_out ? equilibria->basis + left_out * p : NULL,
                          .groups = groups};
    FOR_EACH_GROUP(i, scenario) {
        const EvaluatorPlan *plan = &scenario->evaluators[i];
        size_t count = plan->model.count;
        bool differ = plan->model.shares && count > 1;
        LinearGroup *group = &groups[made.group_count];
        *group = (LinearGroup){plan,
                               i,
                               count,
                               plan->gain,
                               differ ? sum_of(arena, jacobians + i, NULL, count)
                                      : scaled(arena, (double)count, jacobians[i]),
                               differ ? jacobians + i : NULL,
                               .reply = sum_replies(arena, &made, plan, count)};
        set_matrices(arena, &made, group);
        matrices[made.group_count++] = group->matrix;
    }
    if (solver_eigenvalues_cost(made.size) / 2 <= effort)
        made.equation = split(arena, &made, matrices, made.group_count);
    return made;
}

Linearisation linearisation_make(Arena *arena, const Scenario *scenario,
                                 const Equilibria *equilibria, size_t index, double effort) {
    Linearisation made = linearisation_make_quiet(arena, scenario, equilibria, index, effort);
    for (LinearGroup *group = (LinearGroup *)made.groups; group < made.groups + made.group_count;
         group++) {
        set_noise(arena, &made, group);
        separate(arena, &made, group, true);
        made.has_multiplying_noise |= group->own.multiplies || group->added.relative > 0;
    }
    return made;
}

Linearisation linearisation_of_block(Arena *arena, const Linearisation *linearisation, int block) {
    const EquationBlock *part = &linearisation->equation.blocks[block];
    size_t size = (size_t)part->size;
    LinearGroup *groups = arena_new(arena, LinearGroup, linearisation->group_count);
    Linearisation made = {linearisation->scenario,
                          linearisation->equilibria,
                          .size = part->size,
                          .inputs = part->size,
                          .components = 1,
                          .groups = groups,
                          .group_count = linearisation->group_count};
    for (size_t i = 0; i < made.group_count; i++) {
        const LinearGroup *whole = &linearisation->groups[i];
        groups[i] = (LinearGroup){whole->plan,
                                  whole->first,
                                  whole->count,
                                  {size, 1, NULL},
                                  .jacobian = {size, 0, part->matrix[i]}};
        set_matrices(arena, &made, &groups[i]);
        separate(arena, &made, &groups[i], false);
    }
    return made;
}

double linearisation_reply_cost(const Linearisation *linearisation, const LinearGroup *group) {
    const ReplyNoise *noise = &group->own;
    const MeanField *mean_field = linearisation->equilibria->mean_field;
    if (noise->reply_cost > 0)
        return noise->reply_cost / 2;
    return noise->multiplies || noise->covariance || noise->reason
               ? FORMULA_COST * (double)mean_field->problem->dimension
               : mean_field->cost / 2 / (group->jacobians ? (double)group->count : 1);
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
    const Equilibria *equilibria = linearisation->equilibria;
    size_t p = linearisation->scenario->problem->dimension;
    bool leaks = false;
    for (size_t i = 0; linearisation->basis && i < linearisation->group_count; i++) {
        const ReplyNoise *noise = &linearisation->groups[i].own;
        leaks |= linearisation->groups[i].added.relative > 0 ||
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
    LinearGroup *groups = arena_copy(arena, whole.groups, whole.group_count * sizeof *groups);
    whole.groups = groups;
    for (size_t i = 0; i < whole.group_count; i++) {
        set_matrices(arena, &whole, &groups[i]);
        separate(arena, &whole, &groups[i], true);
    }
    return whole;
}

Equation linearisation_equation(Arena *arena, const Linearisation *linearisation,
                                const int64_t *delays) {
    Equation equation = linearisation->equation;
    double *held = arena_doubles(arena, linearisation->group_count);
    double *weights = arena_doubles(arena, linearisation->group_count);
    for (size_t i = 0; i < linearisation->group_count; i++) {
        const LinearGroup *group = &linearisation->groups[i];
        int64_t delay = delays[group->first];
        held[i] = (double)delay;
        weights[i] = *weight_table(arena, group->plan->weight, delay, delay);
    }
    equation.delays = held;
    equation.weights = weights;
    equation.skips_line = linearisation->equilibria->is_coupled;
    return equation;
}

Equation linearisation_limit(Arena *arena, const Linearisation *linearisation,
                             const double *shares) {
    size_t entries = (size_t)linearisation->size * linearisation->size;
    if (linearisation->size > LARGEST_JACOBIAN)
        return (Equation){0};
    double *sum = arena_doubles(arena, entries);
    FOR_EACH_LINEAR_GROUP(group, linearisation) {
        const double *matrix = group->matrix;
        if (group->jacobians) {
            Matrix jacobian = sum_of(arena, group->jacobians, shares + group->first, group->count);
            matrix = linearisation_matrix(arena, linearisation, &group->gain, &jacobian);
        }
        for (size_t k = 0; k < entries; k++)
            sum[k] += (group->jacobians ? 1 : shares[group->first]) * matrix[k];
    }
    Equation limit = split(arena, linearisation, (const double *[]){sum}, 1);
    return equation_of_dde(equation_at_alpha(limit, 1));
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

const double *linearisation_offset(Arena *arena, const LinearGroup *group) {
    if (!group->reply)
        return NULL;
    double *offset = arena_doubles(arena, group->gain.size);
    matrix_apply(&group->gain, 1, group->reply, NULL, offset, 1);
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
