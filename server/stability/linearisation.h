// The loop near one equilibrium. Where the roots form a line or a plane, it keeps the other modes.
#pragma once

#include "analysis/equation.h"
#include "equilibria/equilibria.h"

typedef struct {
    const Scenario *scenario;
    const Equilibria *equilibria;
    const double *point;     // the equilibrium, or NULL for the origin
    const Matrix *jacobians; // [evaluator]

    int size;            // of the matrices: 1 if the Jacobians and the gains are plain numbers
    size_t copies;       // the components that then follow the same scalar loop; otherwise 1
    const double *basis; // dimension x size and orthonormal, or NULL if no mode is left out
    // By columns: each evaluator's gain, as size x dimension, and its gain * Jacobian.
    const double **gains, **matrices;

    ReplyNoise *noises; // the problem's own
    bool has_multiplying_noise;

    Equation equation; // with no delays; it has no blocks if it is past the limits on work or scale
} Linearisation;

// The size that the matrices have, if no mode is left out.
size_t linearisation_size(Arena *arena, const Scenario *scenario);

// The equilibrium must have its Jacobians.
Linearisation linearisation_make(Arena *arena, const Scenario *scenario,
                                 const Equilibria *equilibria, size_t index, double effort);

// The effort of one of the evaluator's own replies.
double linearisation_reply_cost(const Linearisation *linearisation, size_t evaluator);

// Whether noise grows with how far theta is along the line of roots, which no reduced loop shows.
bool linearisation_leaks(const Linearisation *linearisation);

// The same loop with every mode, and no equation.
Linearisation linearisation_whole(Arena *arena, const Linearisation *linearisation);

// With these delays, by evaluator.
Equation linearisation_equation(Arena *arena, const Linearisation *linearisation,
                                const int64_t *delays);

// The equation of the ODE that the loop follows as alpha tends to 0, with time in units of alpha.
Equation linearisation_limit(Arena *arena, const Linearisation *linearisation);

// The root that `error` is measured from near the equilibrium, or NULL for the origin or for none.
const double *linearisation_root(const Linearisation *linearisation);

// equilibrium - root, and an evaluator's gain * mean reply at the equilibrium. These are in the
// problem's own coordinates, and NULL is 0.
const double *linearisation_shift(Arena *arena, const Linearisation *linearisation);
const double *linearisation_offset(Arena *arena, const Linearisation *linearisation,
                                   size_t evaluator);

// A vector of the problem's in the basis.
const double *linearisation_reduce(Arena *arena, const Linearisation *linearisation,
                                   const double *vector);

// a - b as a new vector, where NULL is 0.
double *vector_difference(Arena *arena, const double *a, const double *b, size_t size);
