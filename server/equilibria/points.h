// A few distinct points that a search has found.
#pragma once

#include "equilibria/search.h"

enum { MAX_FOUND = 32 };

typedef struct {
    size_t dimension, count;
    const double **items; // NULL is the origin, which is cheaper to measure from
    Matrix projector;     // as in Search: distances leave out what it takes away
} Points;

Points points_open(Arena *arena, size_t dimension, size_t capacity);
void points_add(Arena *arena, Points *points, const double *point);

// There must be one.
size_t points_nearest(const Points *points, const double *theta);

// From theta to the nearest; infinite with none.
double points_distance(const Points *points, const double *theta);

// Runs Newton's method from `seed`, which it moves, and keeps the root if it is new.
void points_try_seed(Arena *arena, Points *points, Search *search, double *seed);

// The same from `start`, and from places scattered round it and round the origin.
void points_try_scattered(Arena *arena, Points *points, Search *search, const double *start);

// Whether Newton's method from theta finds a root that is nearer than any of these.
bool points_lack_nearest(const Points *points, Search *search, const double *theta);
