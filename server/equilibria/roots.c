#include "equilibria/roots.h"

#include "analysis/dense.h"
#include "analysis/real_matrix.h"
#include "equilibria/solve.h"
#include "loop/start.h"

#include <string.h>

static const double NEGLIGIBLE = 1e-7; // beside the terms that it is a sum of

typedef struct {
    Arena *arena, scratch;
    const Scenario *scenario;
    Equilibria *found;
    Search search;
} Hunt;

double roots_solve_affine(Search *search, double *point) {
    Arena scratch = {0};
    size_t p = search->mean_field->problem->dimension;
    double *f = arena_doubles(&scratch, p);
    Matrix jacobian = search_jacobian_at(&scratch, search, memset(point, 0, p * sizeof *point));
    search_field_at(search, point, f);
    double condition = solve_equilibrated(&jacobian, f, point);
    for (size_t j = 0; j < p; j++)
        point[j] = 0 - point[j];
    arena_free(&scratch);
    return condition;
}

// Whether the matrix takes `count` directions to 0, or with a projector, to what that takes to 0.
static bool is_flat_along(const double *basis, size_t count, const Matrix *matrix,
                          const Matrix *projector) {
    size_t p = matrix->size;
    if (!matrix->columns)
        return p && (projector || matrix->scale == 0);
    Arena scratch = {0};
    double *image = arena_doubles(&scratch, p * count), *left = image;
    dense_multiply((int)p, (int)p, (int)count, matrix->columns, basis, image);
    if (projector)
        dense_multiply((int)p, (int)p, (int)count, projector->columns, image,
                       left = arena_doubles(&scratch, p * count));
    bool is_flat = sum_of_squares(left, p * count) <=
                   NEGLIGIBLE * NEGLIGIBLE * sum_of_squares(matrix->columns, p * p);
    arena_free(&scratch);
    return is_flat;
}

// Whether each evaluator's reply is flat along the directions. With a projector it is enough that
// the reply, after its gain, stays among them.
static bool each_is_flat_along(Search *loop, const double *point, const double *basis, size_t count,
                               const Matrix *projector) {
    bool all = true;
    for (size_t i = 0; all && i < loop->term_count; i += 1 + loop->terms[i].twins) {
        Arena scratch = {0};
        Matrix matrix = search_term_jacobian_at(&scratch, loop, &loop->terms[i], point);
        if (projector && matrix.size)
            matrix = dense_add_matrix_product(&scratch, &(Matrix){.size = matrix.size}, 1,
                                              &loop->terms[i].gain, &matrix);
        all = is_flat_along(basis, count, &matrix, projector);
        arena_free(&scratch);
    }
    return all;
}

// Directions in which f does not change. They show in its Jacobian at a point drawn at random, and
// the loop must have them at another. Evaluators with their own f may have them only in their sum.
static bool find_free_directions(Hunt *hunt) {
    const Scenario *scenario = hunt->scenario;
    Equilibria *found = hunt->found;
    size_t p = scenario->problem->dimension;
    hunt->search.budget = ROOT_BUDGET;
    if (!search_can_differentiate(&hunt->search))
        return false;
    Random random = random_open(&hunt->scratch, (RandomStream){.paths.lanes = 1}, p);
    double *point = arena_doubles(&hunt->scratch, p), *basis = arena_doubles(hunt->arena, p * p);
    matrix_apply(&(Matrix){p, 0.1, NULL}, 1, random_draw(&random, 0), NULL, point, 1);
    Matrix jacobian = search_jacobian_at(&hunt->scratch, &hunt->search, point);
    size_t count = jacobian.columns
                       ? (size_t)dense_null_space((int)p, jacobian.columns,
                                                  search_singularity(&hunt->search), basis)
                       : 0;
    if (!count || count == p)
        return false;
    matrix_apply(&(Matrix){p, 0.3, NULL}, 1, random_draw(&random, 1), NULL, point, 1);
    Search loop = search_for_equilibria(&hunt->scratch, scenario, found->shares, found->mean_field);
    bool is_each_flat = each_is_flat_along(&loop, point, basis, count, NULL);
    if (!is_each_flat) {
        if (!scenario->problem->own_count)
            return false;
        jacobian = search_jacobian_at(&hunt->scratch, &loop, point);
        if (!is_flat_along(basis, count, &jacobian, NULL))
            return false;
    }
    double *projector = arena_doubles(hunt->arena, p * p);
    for (size_t j = count; j < p; j++)
        dense_add_product((int)p, 1, (int)p, 1, basis + j * p, basis + j * p, projector);
    found->free_count = count;
    found->basis = basis;
    found->roots.projector = hunt->search.projector = (Matrix){p, 0, projector};
    found->is_line_fragile = !is_each_flat;
    found->is_coupled =
        !is_each_flat && !each_is_flat_along(&loop, point, basis, count, &found->roots.projector);
    return true;
}

// A field that is flat along a line may still drive theta down it for ever.
static bool stands_still(Hunt *hunt, const double *point) {
    size_t p = hunt->scenario->problem->dimension;
    Search whole = hunt->search;
    whole.projector = (Matrix){0};
    double *f = arena_doubles(&hunt->scratch, p);
    search_field_at(&whole, point, f);
    Matrix jacobian = search_jacobian_at(&hunt->scratch, &whole, point);
    return jacobian.columns && sum_of_squares(f, p) <= NEGLIGIBLE * NEGLIGIBLE *
                                                           (1e-8 + sum_of_squares(point, p)) *
                                                           sum_of_squares(jacobian.columns, p * p);
}

// Each line is kept as its point nearest the origin.
static void keep_true_lines(Hunt *hunt) {
    Points *roots = &hunt->found->roots;
    size_t count = roots->count, p = roots->dimension;
    double *origin = arena_doubles(&hunt->scratch, p), *point = arena_doubles(&hunt->scratch, p);
    roots->count = 0;
    for (size_t i = 0; i < count; i++) {
        matrix_apply(&roots->projector, 1, roots->items[i] ? roots->items[i] : origin, NULL, point,
                     1);
        if (stands_still(hunt, point))
            points_add(hunt->arena, roots, point);
    }
}

static void find_single(Hunt *hunt) {
    hunt->search.budget = ROOT_BUDGET;
    points_try_seed(hunt->arena, &hunt->found->roots, &hunt->search,
                    arena_doubles(&hunt->scratch, hunt->scenario->problem->dimension));
}

// The origin goes first, since a root exactly there is cheaper to measure from.
static void find_many(Hunt *hunt) {
    Search *search = &hunt->search;
    Points *roots = &hunt->found->roots;
    bool wants_all = hunt->scenario->problem->root_kind == ROOTS_MANY;
    double *destination = start_mean(&hunt->scratch, hunt->scenario);
    search->budget = SIDE_BUDGET;
    if (wants_all)
        points_try_seed(hunt->arena, roots, search,
                        arena_doubles(&hunt->scratch, roots->dimension));
    search->budget = SIDE_BUDGET;
    search_follow(search, destination);
    search->budget = ROOT_BUDGET / 10;
    points_try_seed(hunt->arena, roots, search, destination);
    search->budget = wants_all ? SIDE_BUDGET : 0;
    points_try_scattered(hunt->arena, roots, search, start_mean(&hunt->scratch, hunt->scenario));
}

// Lone roots, or failing that, lines of them.
static bool find_with(Hunt *hunt, void (*find)(Hunt *), bool may_be_lone) {
    if (may_be_lone)
        find(hunt);
    if (!hunt->found->roots.count && find_free_directions(hunt)) {
        find(hunt);
        keep_true_lines(hunt);
    }
    return hunt->found->roots.count;
}

static const char *find_affine(Hunt *hunt) {
    Points *roots = &hunt->found->roots;
    double *point = arena_doubles(&hunt->scratch, roots->dimension);
    double condition = roots_solve_affine(&hunt->search, point);
    if (condition <= search_singularity(&hunt->search) && find_with(hunt, find_single, false))
        return NULL;
    if (hunt->found->free_count)
        return "A is singular and b is not in its range, so f has no root";
    if (condition == 0)
        return "the Jacobian is singular, so f has no single root";
    points_add(hunt->arena, roots, point);
    return NULL;
}

static const char *find_minimiser(Hunt *hunt) {
    const Problem *problem = hunt->scenario->problem;
    if (search_can_differentiate(&hunt->search))
        return find_with(hunt, find_single, true) ? NULL : problem->type->no_single_root;
    double *point = arena_doubles(&hunt->scratch, problem->dimension);
    if (!(problem->least_curvature > 0 && search_minimise(&hunt->search, point)))
        return "the problem is too large to solve exactly (in a regression, a larger `l2` makes "
               "that quicker)";
    points_add(hunt->arena, &hunt->found->roots, point);
    return NULL;
}

// Returns why there is none, or NULL.
static const char *find_roots(Hunt *hunt) {
    const Problem *problem = hunt->scenario->problem;
    Equilibria *found = hunt->found;
    RootKind kind = problem->root_kind;
    for (size_t i = 0; i < problem->root_count; i++)
        points_add(hunt->arena, &found->roots, problem->roots + i * problem->dimension);
    if (found->roots.count)
        return NULL;
    if (found->mean_field->reason)
        return found->mean_field->reason;
    if (kind == ROOTS_LISTED)
        return "problem.roots lists none";
    if (kind == ROOTS_AFFINE || kind == ROOTS_CONVEX)
        return (kind == ROOTS_AFFINE ? find_affine : find_minimiser)(hunt);
    if (kind == ROOTS_ALIKE && !hunt->scenario->start.vector)
        return "a network has many equivalent minimisers, and a random start picks any";
    hunt->search.budget = 10 * SIDE_BUDGET;
    if (!search_can_differentiate(&hunt->search))
        return "the problem is too large to search for roots: list them in problem.roots";
    if (find_with(hunt, find_many, true))
        return NULL;
    return problem->noise_inputs ? "no regular root was found, perhaps since a formula " TOO_FAST
                                   ": list any in problem.roots"
                                 : "no root with a regular Jacobian was found: if there is one, "
                                   "list it in problem.roots";
}

void roots_find(Arena *arena, const Scenario *scenario, Equilibria *equilibria) {
    const Problem *problem = scenario->problem;
    Hunt hunt = {.arena = arena, .scenario = scenario, .found = equilibria};
    hunt.search =
        search_for_roots(&hunt.scratch, scenario, equilibria->shares, equilibria->mean_field);
    hunt.search.budget = ROOT_BUDGET;
    equilibria->roots =
        points_open(arena, problem->dimension, max_size(problem->root_count, MAX_FOUND));
    equilibria->no_root = find_roots(&hunt);
    arena_free(&hunt.scratch);
}
