#include "equilibria/equilibria.h"

#include "equilibria/search.h"
#include "equilibria/solve.h"
#include "loop/start.h"

#include <math.h>
#include <string.h>

enum { SCATTERED_SEEDS = 64, MAX_FOUND = 32 };
// In multiplications: some seconds for the root that matters, and a moment for any others.
static const double BUDGET = 2e10, SIDE_BUDGET = 1e8, CHECK_BUDGET = 1e7;
static const double NEWTON_STEPS_EXPECTED = 10;
static const double SAME_ROOT = 1e-6; // a distance, as a part of 1 + |root|

#define TOO_FAST "turns too fast in its noise to be averaged over"

// A search with room for the models that it refers to.
typedef struct {
    Search search;
    EvaluatorModel unbiased[MAX_EVALUATORS];
} Hunt;

// The problem's own field, or with `by_gain` as the loop adds it up. Where noise is an input the
// field is a mean over each evaluator's, with the bias left out: bias never moves a root.
static Search *open_search(Hunt *hunt, const Scenario *scenario, MeanField *mean_field,
                           bool by_gain, double budget) {
    const Problem *problem = scenario->problem;
    Search *search = &hunt->search;
    *search = (Search){mean_field, 1, {NULL}, {{problem->dimension, 1, NULL}}, budget};
    for (size_t i = 0; (by_gain || problem->noise_inputs) && i < scenario->evaluator_count; i++) {
        hunt->unbiased[i] = scenario->evaluators[i].model;
        hunt->unbiased[i].noise.bias = NULL;
        search->models[i] = problem->noise_inputs ? &hunt->unbiased[i] : NULL;
        search->gains[i] = scenario->evaluators[i].gain;
        search->term_count = i + 1;
    }
    return search;
}

static bool has_jacobian_within(const MeanField *mean_field, double budget) {
    return mean_field->problem->dimension <= LARGEST_JACOBIAN &&
           mean_field->jacobian_cost <= budget;
}

static void add_root(Arena *arena, Equilibria *equilibria, const double *point, size_t p) {
    bool is_origin = true;
    for (size_t j = 0; j < p; j++)
        is_origin &= point[j] == 0;
    ((Root *)equilibria->roots)[equilibria->root_count++].point =
        is_origin ? NULL : arena_copy(arena, point, p * sizeof *point);
}

static double distance_to_nearest(const Equilibria *equilibria, const double *theta, size_t p) {
    double square = INFINITY;
    if (equilibria->root_count)
        vector_distance_squared(theta,
                                equilibria->roots[equilibria_nearest(equilibria, theta, p)].point,
                                p, 1, &square);
    return sqrt(square);
}

static bool is_new(const Equilibria *equilibria, const double *point, size_t p) {
    double square;
    vector_distance_squared(point, NULL, p, 1, &square);
    return distance_to_nearest(equilibria, point, p) > SAME_ROOT * (1 + sqrt(square));
}

static void find_affine(Arena *arena, Arena *scratch, Equilibria *equilibria) {
    MeanField *mean_field = equilibria->mean_field;
    size_t p = mean_field->problem->dimension;
    double *point = arena_doubles(scratch, p), *f = arena_doubles(scratch, p);
    Matrix jacobian = mean_field_jacobian(mean_field, NULL, point, scratch);
    mean_field->problem->type->mean(mean_field, NULL, point, f);
    if (!solve_linear(&jacobian, f, point, 1)) {
        equilibria->reason = "the Jacobian is singular, so f has no single root";
        return;
    }
    for (size_t j = 0; j < p; j++)
        point[j] = 0 - point[j];
    add_root(arena, equilibria, point, p);
}

static void find_minimiser(Arena *arena, Arena *scratch, const Scenario *scenario,
                           Equilibria *equilibria) {
    const Problem *problem = scenario->problem;
    Search *search = open_search(&(Hunt){0}, scenario, equilibria->mean_field, false, BUDGET);
    double *point = arena_doubles(scratch, problem->dimension);
    bool is_small = has_jacobian_within(equilibria->mean_field, BUDGET / NEWTON_STEPS_EXPECTED);
    if (is_small ? search_newton(search, point)
                 : problem->least_curvature > 0 && search_minimise(search, point))
        add_root(arena, equilibria, point, problem->dimension);
    else if (is_small)
        equilibria->reason = problem->type->no_single_root;
    else
        equilibria->reason = "the problem is too large to solve exactly (in a regression, a larger "
                             "`l2` makes that quicker)";
}

static void try_seed(Arena *arena, Search *search, Equilibria *equilibria, double *point) {
    size_t p = search->mean_field->problem->dimension;
    if (equilibria->root_count < MAX_FOUND && search_newton(search, point) &&
        is_new(equilibria, point, p))
        add_root(arena, equilibria, point, p);
}

// The origin goes first, since a root exactly there is cheaper to measure from.
static void find_many(Arena *arena, Arena *scratch, const Scenario *scenario,
                      Equilibria *equilibria, const double *destination) {
    static const double RADII[] = {0.3, 1, 3, 10};
    size_t p = scenario->problem->dimension;
    bool wants_all = scenario->problem->root_kind == ROOTS_MANY;
    Search *search = open_search(&(Hunt){0}, scenario, equilibria->mean_field, false, SIDE_BUDGET);
    double *point = arena_doubles(scratch, p), *start = start_mean(scratch, scenario);
    if (wants_all)
        try_seed(arena, search, equilibria, point);
    search->budget = BUDGET / NEWTON_STEPS_EXPECTED;
    try_seed(arena, search, equilibria, memcpy(point, destination, p * sizeof *point));
    search->budget = wants_all ? SIDE_BUDGET : 0;
    try_seed(arena, search, equilibria, memcpy(point, start, p * sizeof *point));
    Random random = random_open(scratch, (RandomStream){.paths.lanes = 1}, p);
    for (size_t i = 0; i < SCATTERED_SEEDS && search->budget > 0; i++) {
        const double *normals = random_draw(&random, (int64_t)i);
        for (size_t j = 0; j < p; j++)
            point[j] = start[j] * (double)(i % 2) + RADII[i / 2 % COUNT_OF(RADII)] * normals[j];
        try_seed(arena, search, equilibria, point);
    }
    if (!equilibria->root_count)
        equilibria->reason =
            scenario->problem->noise_inputs
                ? "no regular root was found, perhaps since a formula " TOO_FAST
                  ": list any in problem.roots"
                : "no root with a regular Jacobian was found: if there is one, list it in "
                  "problem.roots";
}

static void find_points(Arena *arena, Arena *scratch, const Scenario *scenario,
                        Equilibria *equilibria) {
    const Problem *problem = scenario->problem;
    RootKind kind = problem->root_kind;
    size_t p = problem->dimension;
    for (size_t i = 0; i < problem->root_count; i++)
        add_root(arena, equilibria, problem->roots + i * p, p);
    if (equilibria->mean_field->reason) {
        equilibria->reason = equilibria->root_count ? NULL : equilibria->mean_field->reason;
    } else if (kind == ROOTS_AFFINE) {
        find_affine(arena, scratch, equilibria);
    } else if (kind == ROOTS_CONVEX) {
        find_minimiser(arena, scratch, scenario, equilibria);
    } else if (kind == ROOTS_LISTED && !equilibria->root_count) {
        equilibria->reason = "problem.roots lists none";
    } else if (kind == ROOTS_ALIKE && !scenario->start.vector) {
        equilibria->reason =
            "a network has many equivalent minimisers, and a random start picks any";
    } else if (kind != ROOTS_LISTED && !has_jacobian_within(equilibria->mean_field, SIDE_BUDGET)) {
        equilibria->reason =
            "the problem is too large to search for roots: list them in problem.roots";
    } else if (equilibria->root_count != 1) {
        double *destination = start_mean(scratch, scenario);
        search_follow(open_search(&(Hunt){0}, scenario, equilibria->mean_field, true, SIDE_BUDGET),
                      destination);
        if (kind != ROOTS_LISTED)
            find_many(arena, scratch, scenario, equilibria, destination);
        equilibria->home = equilibria_nearest(equilibria, destination, p);
    }
}

static const char *linearise(Arena *arena, const Scenario *scenario, Search *search, Root *root) {
    MeanField *mean_field = search->mean_field;
    const Problem *problem = scenario->problem;
    size_t p = problem->dimension;
    bool is_affine = problem->root_kind == ROOTS_AFFINE;
    if (mean_field->reason)
        return mean_field->reason;
    if (!is_affine && !has_jacobian_within(mean_field, search->budget))
        return "the problem is too large to linearise";
    double *point =
        root->point ? arena_copy(arena, root->point, p * sizeof *point) : arena_doubles(arena, p);
    root->centre = point;
    search->models[0] = &scenario->evaluators[0].model;
    if (problem->type->settles_off_root && !search_newton(search, point))
        return "the mean update has no regular root near this minimiser of the loss";
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        root->jacobians[i] =
            mean_field_jacobian(mean_field, &scenario->evaluators[i].model, point, arena);
        search->budget -=
            mean_field->jacobian_cost + (is_affine ? 0 : (double)(p * p) * SCATTERED_SEEDS);
        if (!root->jacobians[i].size)
            return problem->noise_inputs
                       ? "a formula is not smooth at the root, or " TOO_FAST
                       : "f is not smooth at the root, so it cannot be linearised";
    }
    return NULL;
}

Equilibria equilibria_find(Arena *arena, const Scenario *scenario) {
    const Problem *problem = scenario->problem;
    Root *roots = arena_new(arena, Root, max_size(problem->root_count, MAX_FOUND));
    Equilibria equilibria = {.roots = roots, .mean_field = arena_new(arena, MeanField, 1)};
    *equilibria.mean_field = mean_field_open(arena, problem, solve_linear);
    Arena scratch = {0};
    find_points(arena, &scratch, scenario, &equilibria);
    arena_free(&scratch);
    Search search = {equilibria.mean_field, 1, {NULL}, {{problem->dimension, 1, NULL}}, BUDGET / 4};
    for (size_t i = 0; i < equilibria.root_count; i++) {
        Root *root = &roots[(equilibria.home + i) % equilibria.root_count];
        root->reason = linearise(arena, scenario, &search, root);
    }
    return equilibria;
}

size_t equilibria_nearest(const Equilibria *equilibria, const double *theta, size_t dimension) {
    size_t nearest = 0;
    double least = INFINITY, distance;
    for (size_t i = 0; i < equilibria->root_count; i++) {
        vector_distance_squared(theta, equilibria->roots[i].point, dimension, 1, &distance);
        if (distance < least) {
            least = distance;
            nearest = i;
        }
    }
    return nearest;
}

bool equilibria_is_missed(const Equilibria *equilibria, const Scenario *scenario,
                          MeanField *mean_field, const double *theta) {
    RootKind kind = scenario->problem->root_kind;
    size_t p = scenario->problem->dimension;
    if (!equilibria->root_count || (kind != ROOTS_MANY && kind != ROOTS_ALIKE))
        return false;
    Arena scratch = {0};
    double *point = arena_copy(&scratch, theta, p * sizeof *theta), square;
    bool is_root =
        search_newton(open_search(&(Hunt){0}, scenario, mean_field, false, CHECK_BUDGET), point);
    vector_distance_squared(theta, point, p, 1, &square);
    bool is_missed = is_root && is_new(equilibria, point, p) &&
                     sqrt(square) < distance_to_nearest(equilibria, theta, p);
    arena_free(&scratch);
    return is_missed;
}
