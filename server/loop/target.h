// The roots of f, from which `error` is measured, and how each evaluator responds near each.
#pragma once

#include "model/gauge.h"
#include "model/scenario.h"

typedef struct {
    const double *point; // [dimension], or NULL for the origin
    const double
        *centre; // where the Jacobians are taken: the point, or for TD the update's own root
    Matrix jacobians[MOST_EVALUATORS]; // of each evaluator's mean reply
    const char *reason;                // why there are no Jacobians, or NULL
} Root;

typedef struct {
    const Root *roots;
    size_t root_count;
    size_t home;        // the root that the start leads to
    const char *reason; // why there is no root
    Gauge *gauge;       // for the thread that found the target
} Target;

Target target_find(Arena *arena, const Scenario *scenario);

// The index of the root nearest to theta[dimension]. There must be one.
size_t target_nearest(const Target *target, const double *theta, size_t dimension);

// A search can miss roots. This tells whether theta is nearer to such a root than to any that was
// found, which makes its error wrong. `gauge` is the calling thread's.
bool target_is_missed(const Target *target, const Scenario *scenario, Gauge *gauge,
                      const double *theta);
#define TARGET_MISSED                                                                              \
    "theta ended by a root that the search had not found: list the roots in problem.roots"
