#include "equilibria/equilibria.h"

#include "equilibria/roots.h"
#include "equilibria/solve.h"
#include "loop/delay_profile.h"
#include "loop/start.h"

#include <string.h>

static const double CHECK_BUDGET = 1e7;
static const double ESCAPED = 1e6; // times as far from every equilibrium as it began

// Whether the loop may rest elsewhere than at the roots of f.
static bool is_shifted(const Scenario *scenario) {
    const Problem *problem = scenario->problem;
    bool any = problem->type->settles_off_root || problem->own_count ||
               (problem->noise_inputs && scenario->evaluator_count > 1);
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        any |= scenario->evaluators[i].model.noise.bias || scenario->evaluators[i].model.share;
    return any;
}

static Search search_loop(Arena *arena, const Equilibria *equilibria, const Scenario *scenario,
                          MeanField *mean_field, double budget) {
    Search search = search_for_equilibria(arena, scenario, equilibria->shares, mean_field);
    search.projector = equilibria->roots.projector;
    search.budget = budget;
    return search;
}

static double *copy_point(Arena *arena, const Points *points, size_t index) {
    const double *point = points->items[index];
    return point ? arena_copy(arena, point, points->dimension * sizeof *point)
                 : arena_doubles(arena, points->dimension);
}

// People round the roots that they list. One that Newton's method cannot improve stays as it is.
static void take_roots(Arena *arena, Arena *scratch, Search *search, Equilibria *found) {
    const Problem *problem = found->mean_field->problem;
    found->points = found->roots;
    if (problem->root_kind != ROOTS_LISTED || found->mean_field->reason ||
        !search_can_differentiate(search))
        return;
    found->points = points_open(arena, problem->dimension, found->roots.count);
    for (size_t i = 0; i < found->roots.count; i++) {
        double *point = copy_point(scratch, &found->roots, i);
        bool is_better = search_newton(search, point) && points_nearest(&found->roots, point) == i;
        points_add(arena, &found->points, is_better ? point : found->roots.items[i]);
    }
}

// Along a line of roots, the equilibrium is the one that the start leads to.
static void search_near_roots(Arena *arena, Arena *scratch, const Scenario *scenario,
                              Search *search, Equilibria *found) {
    RootKind kind = scenario->problem->root_kind;
    bool is_single = kind == ROOTS_AFFINE || kind == ROOTS_CONVEX;
    if (!is_single || found->free_count) {
        double *destination = start_mean(scratch, scenario);
        Search flow = search_for_equilibria(scratch, scenario, found->shares, found->mean_field);
        flow.budget = SIDE_BUDGET;
        search_follow(&flow, destination);
        points_try_seed(arena, &found->points, search, destination);
    }
    for (size_t i = 0; i < found->roots.count && !(is_single && found->points.count); i++)
        points_try_seed(arena, &found->points, search, copy_point(scratch, &found->roots, i));
    search->budget = kind == ROOTS_MANY || kind == ROOTS_LISTED ? SIDE_BUDGET : 0;
    points_try_scattered(arena, &found->points, search, start_mean(scratch, scenario));
}

// False if a linear f gives the loop no single place to rest. It then gets the origin.
static bool find_points(Arena *arena, Arena *scratch, const Scenario *scenario, Equilibria *found) {
    const Problem *problem = scenario->problem;
    Search search = search_loop(scratch, found, scenario, found->mean_field, ROOT_BUDGET);
    bool is_affine = problem->root_kind == ROOTS_AFFINE;
    bool rests_on_roots = !found->is_shifted || problem->lacks_f;
    if (found->mean_field->reason || (rests_on_roots && !found->free_count) ||
        (!is_affine && !search_can_differentiate(&search))) {
        take_roots(arena, scratch, &search, found);
    } else {
        found->points = points_open(arena, problem->dimension, MAX_FOUND);
        found->points.projector = found->roots.projector;
        double *point = arena_doubles(scratch, problem->dimension);
        if (is_affine && !found->free_count && roots_solve_affine(&search, point) > 0)
            points_add(arena, &found->points, point);
        else if (found->roots.count || found->free_count || problem->root_kind == ROOTS_MANY)
            search_near_roots(arena, scratch, scenario, &search, found);
    }
    if (found->points.count || !is_affine)
        return true;
    found->points = points_open(arena, problem->dimension, 1);
    points_add(arena, &found->points, NULL);
    return false;
}

static const char *linearise(Arena *arena, const Scenario *scenario, Search *search,
                             const double *point, Matrix *jacobians) {
    MeanField *mean_field = search->mean_field;
    const Problem *problem = scenario->problem;
    if (mean_field->reason)
        return mean_field->reason;
    if (problem->root_kind != ROOTS_AFFINE && !search_can_differentiate(search))
        return "the problem is too large to linearise";
    for (size_t i = 0; i < scenario->evaluator_count; i += 1 + search->terms[i].twins) {
        const FieldTerm *term = &search->terms[i];
        jacobians[i] = search_term_jacobian_at(arena, search, term, point);
        if (!jacobians[i].size)
            return term->model->problem->noise_inputs
                       ? "a formula is not smooth at the root, or " TOO_FAST
                       : "f is not smooth at the root, so it cannot be linearised";
    }
    return NULL;
}

// `roots` are those of f, which must be single points; or NULL to find them.
static Equilibria find_from(Arena *arena, const Scenario *scenario, const Points *roots) {
    Equilibria found = {.mean_field = arena_new(arena, MeanField, 1),
                        .shares = delay_shares(arena, scenario),
                        .is_shifted = is_shifted(scenario)};
    *found.mean_field = mean_field_open(arena, scenario->problem, solve_linear);
    if (roots)
        found.roots = *roots;
    else
        roots_find(arena, scenario, &found);
    Arena scratch = {0};
    bool is_placed = find_points(arena, &scratch, scenario, &found);
    size_t count = found.points.count;
    found.home = count > 1 ? equilibria_downstream(&found, scenario, found.mean_field,
                                                   start_mean(&scratch, scenario))
                 : count   ? 0
                           : NOWHERE;
    Tangent *tangents = arena_new(arena, Tangent, count);
    Search search = search_loop(&scratch, &found, scenario, found.mean_field, ROOT_BUDGET);
    for (size_t turn = 0; turn < count; turn++) {
        size_t i = (turn + (found.home == NOWHERE ? 0 : found.home)) % count;
        Matrix *jacobians = arena_new(arena, Matrix, scenario->evaluator_count);
        tangents[i] = (Tangent){
            jacobians,
            linearise(arena, scenario, &search, copy_point(&scratch, &found.points, i), jacobians),
            !is_placed || found.is_coupled};
    }
    found.tangents = tangents;
    if (!count)
        found.no_equilibrium = found.no_root ? found.no_root
                                             : "with their bias and gains, the mean replies were "
                                               "not found to sum to zero anywhere";
    arena_free(&scratch);
    return found;
}

Equilibria equilibria_find(Arena *arena, const Scenario *scenario) {
    return find_from(arena, scenario, NULL);
}

Equilibria equilibria_find_again(Arena *arena, const Scenario *scenario, KnownEquilibria known) {
    if (!known.found || !known.has_same_problem)
        return equilibria_find(arena, scenario);
    const Problem *problem = scenario->problem;
    Equilibria found = *known.found;
    if (known.has_same_replies &&
        (known.has_same_shares || memcmp(found.shares, delay_shares(arena, scenario),
                                         scenario->evaluator_count * sizeof(double)) == 0)) {
        found.mean_field = arena_new(arena, MeanField, 1);
        *found.mean_field = mean_field_open(arena, problem, solve_linear);
        return found;
    }
    bool are_of_f_alone = !problem->lacks_f && !problem->noise_inputs;
    bool are_lone = !found.no_root && !found.free_count;
    return find_from(arena, scenario, are_of_f_alone && are_lone ? &found.roots : NULL);
}

static bool are_proportional(const double *a, const double *b, size_t count) {
    size_t largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fabs(a[i]) > fabs(a[largest]) ? i : largest;
    for (size_t i = 0; i < count; i++)
        if (a[i] * b[largest] != b[i] * a[largest] || (a[largest] == 0 && b[i] != 0))
            return false;
    return true;
}

// Moves the point.
static Tangent follow_shares(Arena *arena, const Scenario *scenario, const Equilibria *found,
                             size_t index, Search *search, double *point) {
    Tangent tangent = found->tangents[index];
    if (found->is_line_fragile) {
        tangent.reason =
            "the roots form a line only under the weights of the scenario's own delays";
    } else if (scenario->problem->root_kind == ROOTS_AFFINE) {
        tangent.is_unplaced = found->free_count
                                  ? tangent.is_unplaced || !search_newton(search, point)
                                  : roots_solve_affine(search, point) == 0;
        if (tangent.is_unplaced)
            memset(point, 0, scenario->problem->dimension * sizeof *point);
    } else if (search_newton(search, point)) {
        Matrix *jacobians = arena_new(arena, Matrix, scenario->evaluator_count);
        tangent.jacobians = jacobians;
        tangent.reason = linearise(arena, scenario, search, point, jacobians);
    } else {
        tangent.reason = "with the weights of these delays, the equilibrium was not found";
    }
    return tangent;
}

const Equilibria *equilibria_reweigh(Arena *arena, const Equilibria *found,
                                     const Scenario *scenario, const double *shares, double *work) {
    if (!found->is_shifted || are_proportional(found->shares, shares, scenario->evaluator_count))
        return found;
    Arena scratch = {0};
    size_t count = found->points.count;
    Equilibria *moved = arena_copy(arena, found, sizeof *found);
    Tangent *tangents = arena_copy(arena, found->tangents, count * sizeof *tangents);
    moved->shares = shares;
    moved->tangents = tangents;
    moved->points.items = arena_new(arena, const double *, count);
    moved->points.count = 0;
    Search search = search_loop(&scratch, moved, scenario, found->mean_field, ROOT_BUDGET);
    for (size_t i = 0; i < count; i++) {
        double *point = copy_point(&scratch, &found->points, i);
        if (!tangents[i].reason)
            tangents[i] = follow_shares(arena, scenario, found, i, &search, point);
        points_add(arena, &moved->points, point);
    }
    if (scenario->problem->lacks_f && found->roots.count)
        moved->roots = moved->points;
    if (work)
        *work += ROOT_BUDGET - search.budget;
    arena_free(&scratch);
    return moved;
}

Equilibria equilibria_only(const Equilibria *all, size_t index) {
    Equilibria one = *all;
    one.points.items += index;
    one.tangents += index;
    one.points.count = 1;
    one.home = 0;
    return one;
}

double equilibria_scale(const Equilibria *equilibria, double start) {
    const Points *points = &equilibria->points;
    double largest = fmax(1, start), square;
    for (size_t i = 0; i < points->count; i++)
        if (points->items[i] && (i == equilibria->home || equilibria->home == NOWHERE)) {
            vector_distance_squared(points->items[i], NULL, points->dimension, 1, &square);
            largest = fmax(largest, square);
        }
    return sqrt(largest);
}

size_t equilibria_downstream(const Equilibria *equilibria, const Scenario *scenario,
                             MeanField *mean_field, const double *theta) {
    const Points *points = &equilibria->points;
    Arena scratch = {0};
    Search search = search_loop(&scratch, equilibria, scenario, mean_field, SIDE_BUDGET);
    double *end = arena_copy(&scratch, theta, points->dimension * sizeof *theta);
    if (!mean_field->reason)
        search_follow(&search, end);
    size_t index = points_distance(points, end) <= ESCAPED * (1 + points_distance(points, theta))
                       ? points_nearest(points, end)
                       : NOWHERE;
    arena_free(&scratch);
    return index;
}

bool equilibria_miss_root(const Equilibria *equilibria, const Scenario *scenario,
                          MeanField *mean_field, const double *theta) {
    RootKind kind = scenario->problem->root_kind;
    if (!equilibria->roots.count || (kind != ROOTS_MANY && kind != ROOTS_ALIKE))
        return false;
    Arena scratch = {0};
    Search search = search_for_roots(&scratch, scenario, equilibria->shares, mean_field);
    search.projector = equilibria->roots.projector;
    search.budget = CHECK_BUDGET;
    bool is_missed = points_lack_nearest(&equilibria->roots, &search, theta);
    arena_free(&scratch);
    return is_missed;
}
