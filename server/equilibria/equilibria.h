// The roots of f, from which `error` is measured, and the equilibria of the loop: where the mean
// replies, with their bias, gains and shares, sum to zero. If only the evaluators have an f, the
// equilibria are the roots.
#pragma once

#include "equilibria/points.h"

#define NOWHERE SIZE_MAX // in place of an equilibrium's index

// How the loop responds near an equilibrium.
typedef struct {
    const Matrix *jacobians; // of each evaluator's mean reply; twins have only the first's
    const char *reason;      // why there are none, or NULL
    bool is_unplaced;        // it has Jacobians, but no single rest, and no modes to leave out
} Tangent;

typedef struct {
    MeanField *mean_field; // for the thread that found them
    const double *shares;  // [evaluator]: those that they were found for
    Points roots;
    const char *no_root; // why there is none

    // Where the roots form a line or a plane: an orthogonal matrix whose first columns lie along
    // it.
    size_t free_count;
    const double *basis;
    bool is_coupled;      // some evaluator turns a move along it into one across it
    bool is_line_fragile; // only the sum of the replies is flat along it

    Points points;   // the equilibria
    bool is_shifted; // they may lie off the roots
    const Tangent *tangents;
    const char *no_equilibrium;
    size_t home; // the one that the field leads to from the start, or NOWHERE
} Equilibria;

// Under the scenario's own delays.
Equilibria equilibria_find(Arena *arena, const Scenario *scenario);

// Those of another scenario, which must outlive their use.
typedef struct {
    const Equilibria *found;                 // or NULL
    bool has_same_problem, has_same_replies; // as in scenario/likeness.h
    bool has_same_shares;                    // false has them worked out and compared
} KnownEquilibria;

// What equilibria_find gives, without the work that `known` has done.
Equilibria equilibria_find_again(Arena *arena, const Scenario *scenario, KnownEquilibria known);

// The same equilibria, in the same order, where other shares move them; or `found` itself if they
// stay. One that is lost gets a reason. Adds the multiplications to `work`, unless that is NULL.
const Equilibria *equilibria_reweigh(Arena *arena, const Equilibria *found,
                                     const Scenario *scenario, const double *shares, double *work);

// With just one of the equilibria.
Equilibria equilibria_only(const Equilibria *all, size_t index);

// The largest of 1, |theta[0]| and |equilibrium|, where `start` is |theta[0]|^2.
double equilibria_scale(const Equilibria *equilibria, double start);

// A path has diverged once its norm passes this many times the scale.
#define DIVERGED_RATIO 1e12

// The equilibrium that the field leads to from theta, or NOWHERE if it leads away from all.
// `mean_field` is the calling thread's, here and below.
size_t equilibria_downstream(const Equilibria *equilibria, const Scenario *scenario,
                             MeanField *mean_field, const double *theta);

// A search can miss roots. This tells whether theta is nearer to such a root than to any that was
// found, which makes its error wrong.
bool equilibria_miss_root(const Equilibria *equilibria, const Scenario *scenario,
                          MeanField *mean_field, const double *theta);

#define LINE_COUPLED                                                                               \
    "an evaluator's own f turns a move along the line of roots into one across it, and then "      \
    "random delays and noise that multiplies theta cannot be judged: see the errors that "         \
    "`lagloop simulate` gives"

#define ROOT_MISSED                                                                                \
    "theta ended by a root that the search had not found: list the roots in problem.roots"
