#include "model/problem.h"

#include <math.h>
#include <string.h>

enum { MAX_ROOTS = 1000 };

bool problem_read_roots(Field field, Problem *problem) {
    Field roots = field_get(field, "roots");
    size_t p = problem->dimension, count = json_array_size(roots.json);
    if (!roots.json)
        return false;
    // A flat list is several roots if p is 1, and otherwise a single root.
    bool is_single = p > 1 && !isnan(field_peek(field_at(roots, 0)));
    if (!json_is_array(roots.json) || (!is_single && count > MAX_ROOTS))
        field_want(roots, "a list of up to 1000 points, such as [[0, 0], [1, 0]]");
    if (!field_ok(field))
        return true;
    problem->root_kind = ROOTS_LISTED;
    problem->root_count = is_single ? 1 : count;
    double *points = arena_doubles(field.reader->arena, problem->root_count * p);
    for (size_t i = 0; i < problem->root_count; i++)
        memcpy(points + i * p, field_vector(is_single ? roots : field_at(roots, i), p),
               p * sizeof *points);
    problem->roots = points;
    return true;
}
