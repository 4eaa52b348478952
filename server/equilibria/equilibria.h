// The roots of f, from which `error` is measured, and how each evaluator responds near each.
#pragma once

#include "model/mean_field.h"
#include "model/scenario.h"

typedef struct {
    const double *point; // [dimension], or NULL for the origin
    const double
        *centre; // where the Jacobians are taken: the point, or for TD the update's own root
    Matrix jacobians[MAX_EVALUATORS]; // of each evaluator's mean reply
    const char *reason;               // why there are no Jacobians, or NULL
} Root;

typedef struct {
    const Root *roots;
    size_t root_count;
    size_t home;           // the root that the start leads to
    const char *reason;    // why there is no root
    MeanField *mean_field; // for the thread that found the target
} Equilibria;

Equilibria equilibria_find(Arena *arena, const Scenario *scenario);

// The index of the root nearest to theta[dimension]. There must be one.
size_t equilibria_nearest(const Equilibria *equilibria, const double *theta, size_t dimension);

// A search can miss roots. This tells whether theta is nearer to such a root than to any that was
// found, which makes its error wrong. `mean_field` is the calling thread's.
bool equilibria_is_missed(const Equilibria *equilibria, const Scenario *scenario,
                          MeanField *mean_field, const double *theta);
#define ROOT_MISSED                                                                                \
    "theta ended by a root that the search had not found: list the roots in problem.roots"
