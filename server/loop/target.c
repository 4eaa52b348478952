#include "loop/target.h"

#include "blas/guard.h"

#include <lapacke.h>
#include <math.h>

// Solves matrix x = b. False if the matrix is singular to working precision, once equilibrated.
static bool solve(const Matrix *matrix, double *b, double *x) {
    size_t p = matrix->size;
    if (!matrix->columns) {
        for (size_t j = 0; j < p; j++)
            x[j] = b[j] / matrix->scale;
        return matrix->scale != 0;
    }
    Arena scratch = {0};
    lapack_int n = (lapack_int)p;
    char equilibrated = 'N';
    double condition, forward_error, backward_error, pivot_growth;
    blas_enter();
    lapack_int status = LAPACKE_dgesvx(
        LAPACK_COL_MAJOR, 'E', 'N', n, 1, arena_copy(&scratch, matrix->columns, p * p * sizeof *x),
        n, arena_doubles(&scratch, p * p), n, arena_new(&scratch, lapack_int, p), &equilibrated,
        arena_doubles(&scratch, p), arena_doubles(&scratch, p), b, n, x, n, &condition,
        &forward_error, &backward_error, &pivot_growth);
    blas_leave();
    arena_free(&scratch);
    return status == 0;
}

Target target_find(Arena *arena, const Scenario *scenario) {
    const Problem *problem = scenario->problem;
    size_t p = problem->dimension;
    double *point = arena_doubles(arena, p), *f = arena_doubles(arena, p);
    Root *root = arena_new(arena, Root, 1);
    root->jacobian = problem->type->jacobian(problem, point, arena);
    problem->type->mean(problem, point, f);
    if (!solve(&root->jacobian, f, point))
        return (Target){.reason = "the Jacobian is singular, so f has no single root"};
    for (size_t j = 0; j < p; j++) {
        point[j] = 0 - point[j];
        if (point[j] != 0)
            root->point = point;
    }
    return (Target){root, 1, NULL};
}

size_t target_nearest(const Target *target, const double *theta, size_t dimension) {
    size_t nearest = 0;
    double least = INFINITY, distance;
    for (size_t i = 0; i < target->root_count; i++) {
        vector_distance_squared(theta, target->roots[i].point, dimension, 1, &distance);
        if (distance < least) {
            least = distance;
            nearest = i;
        }
    }
    return nearest;
}
