#include "equilibria/points.h"

#include <math.h>
#include <string.h>

enum { SCATTERED_SEEDS = 64 };
static const double SAME_POINT = 1e-6; // a distance, as a part of 1 + |point|

Points points_open(Arena *arena, size_t dimension, size_t capacity) {
    return (Points){dimension, 0, arena_new(arena, const double *, capacity), {0}};
}

void points_add(Arena *arena, Points *points, const double *point) {
    bool is_origin = true;
    for (size_t j = 0; point && j < points->dimension; j++)
        is_origin &= point[j] == 0;
    points->items[points->count++] =
        is_origin ? NULL : arena_copy(arena, point, points->dimension * sizeof *point);
}

static double distance_between(const Points *points, const double *theta, const double *point) {
    size_t p = points->dimension;
    double square = 0;
    if (!points->projector.size)
        vector_distance_squared(theta, point, p, 1, &square);
    for (size_t row = 0; row < points->projector.size; row++) {
        double gap = 0;
        for (size_t j = 0; j < p; j++)
            gap += points->projector.columns[row * p + j] * (theta[j] - (point ? point[j] : 0));
        square += gap * gap;
    }
    return sqrt(square);
}

size_t points_nearest(const Points *points, const double *theta) {
    size_t nearest = 0;
    double least = INFINITY;
    for (size_t i = 0; points->count > 1 && i < points->count; i++) {
        double distance = distance_between(points, theta, points->items[i]);
        if (distance < least) {
            least = distance;
            nearest = i;
        }
    }
    return nearest;
}

double points_distance(const Points *points, const double *theta) {
    return points->count
               ? distance_between(points, theta, points->items[points_nearest(points, theta)])
               : INFINITY;
}

static bool is_new(const Points *points, const double *point) {
    return points_distance(points, point) >
           SAME_POINT * (1 + distance_between(points, point, NULL));
}

void points_try_seed(Arena *arena, Points *points, Search *search, double *seed) {
    if (points->count < MAX_FOUND && search_newton(search, seed) && is_new(points, seed))
        points_add(arena, points, seed);
}

void points_try_scattered(Arena *arena, Points *points, Search *search, const double *start) {
    static const double RADII[] = {0.3, 1, 3, 10};
    Arena scratch = {0};
    size_t p = points->dimension;
    double *seed = arena_copy(&scratch, start, p * sizeof *start);
    points_try_seed(arena, points, search, seed);
    Random random = random_open(&scratch, (RandomStream){.paths.lanes = 1}, p);
    for (size_t i = 0; i < SCATTERED_SEEDS && search->budget > 0; i++) {
        const double *normals = random_draw(&random, (int64_t)i);
        for (size_t j = 0; j < p; j++)
            seed[j] = start[j] * (double)(i % 2) + RADII[i / 2 % COUNT_OF(RADII)] * normals[j];
        points_try_seed(arena, points, search, seed);
    }
    arena_free(&scratch);
}

bool points_lack_nearest(const Points *points, Search *search, const double *theta) {
    Arena scratch = {0};
    double *point = arena_copy(&scratch, theta, points->dimension * sizeof *theta);
    bool lacks = search_newton(search, point) && is_new(points, point) &&
                 distance_between(points, theta, point) < points_distance(points, theta);
    arena_free(&scratch);
    return lacks;
}
