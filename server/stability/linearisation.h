// The loop near one equilibrium. Where the roots form a line or a plane, it keeps the other modes.
#pragma once

#include "analysis/equation.h"
#include "equilibria/equilibria.h"

// Up to this many copies can each be a term of an exact method.
enum { MAX_SEPARATE_COPIES = 16 };

// The sum of a group's copies, or one of them, before any weight.
typedef struct LinearGroup LinearGroup;
struct LinearGroup {
    const EvaluatorPlan *plan; // of the first
    size_t first, count;
    Matrix gain, jacobian;
    const Matrix *jacobians; // [count], if the copies differ; otherwise NULL
    const double *reply;     // the mean at the equilibrium, before the gain; NULL is 0

    // By columns: the gain, as size x inputs, and gain * Jacobian.
    const double *gain_entries, *matrix;

    ReplyNoise own;            // the problem's
    Noise added;               // the scenario's, to each copy
    const LinearGroup *copies; // [count], or NULL if there are too many; a lone copy has none
};

typedef struct {
    const Scenario *scenario;
    const Equilibria *equilibria;
    const double *point; // the equilibrium, or NULL for the origin

    int size;            // of the matrices: 1 if the Jacobians and the gains are plain numbers
    int inputs;          // the size, before any mode is left out
    size_t components;   // those that follow the same scalar loop; otherwise 1
    const double *basis; // dimension x size and orthonormal, or NULL if no mode is left out

    const LinearGroup *groups;
    size_t group_count;
    bool has_multiplying_noise;

    // A term for each group, with no delays or weights. It has no blocks if it is past the limits
    // on work or scale.
    Equation equation;
} Linearisation;

// NOLINTBEGIN(bugprone-macro-parentheses): it declares the group
#define FOR_EACH_LINEAR_GROUP(group, linearisation)                                                \
    for (const LinearGroup *group = (linearisation)->groups;                                       \
         (group) < (linearisation)->groups + (linearisation)->group_count; (group)++)
// NOLINTEND(bugprone-macro-parentheses)

// The size that the matrices have, if no mode is left out.
size_t linearisation_size(Arena *arena, const Scenario *scenario);

// The equilibrium must have its Jacobians.
Linearisation linearisation_make(Arena *arena, const Scenario *scenario,
                                 const Equilibria *equilibria, size_t index, double effort);

// The same with no noise, which is quicker.
Linearisation linearisation_make_quiet(Arena *arena, const Scenario *scenario,
                                       const Equilibria *equilibria, size_t index, double effort);

// One of its equation's blocks as a loop of its own, with no noise. The copies of a group count as
// alike.
Linearisation linearisation_of_block(Arena *arena, const Linearisation *linearisation, int block);

// The effort of one copy's own reply.
double linearisation_reply_cost(const Linearisation *linearisation, const LinearGroup *group);

// One copy's Jacobian, and its mean reply at the equilibrium. `copy` counts from the group's first.
Matrix linearisation_copy_jacobian(Arena *arena, const LinearGroup *group, size_t copy);
const double *linearisation_copy_reply(Arena *arena, const Linearisation *linearisation,
                                       const LinearGroup *group, size_t copy);

// gain * Jacobian, in the basis.
const double *linearisation_matrix(Arena *arena, const Linearisation *linearisation,
                                   const Matrix *gain, const Matrix *jacobian);

// Whether noise grows with how far theta is along the line of roots, which no reduced loop shows.
bool linearisation_leaks(const Linearisation *linearisation);

// The same loop with every mode, and no equation.
Linearisation linearisation_whole(Arena *arena, const Linearisation *linearisation);

// With these delays, by evaluator, and their weights.
Equation linearisation_equation(Arena *arena, const Linearisation *linearisation,
                                const int64_t *delays);

// The equation of the ODE that the loop follows as alpha tends to 0, with time in units of alpha.
// `shares` are by evaluator.
Equation linearisation_limit(Arena *arena, const Linearisation *linearisation,
                             const double *shares);

// The root that `error` is measured from near the equilibrium, or NULL for the origin or for none.
const double *linearisation_root(const Linearisation *linearisation);

// equilibrium - root, and a group's gain * mean reply at the equilibrium. These are in the
// problem's own coordinates, and NULL is 0.
const double *linearisation_shift(Arena *arena, const Linearisation *linearisation);
const double *linearisation_offset(Arena *arena, const LinearGroup *group);

// A vector of the problem's in the basis.
const double *linearisation_reduce(Arena *arena, const Linearisation *linearisation,
                                   const double *vector);

// a - b as a new vector, where NULL is 0.
double *vector_difference(Arena *arena, const double *a, const double *b, size_t size);
