// A problem's exact properties at a point: the mean of f, its Jacobian, and the loss.
// The problem is shared between threads; a mean field belongs to one.
#pragma once

#include "model/evaluator.h"

// The largest dense Jacobian that is worked out.
enum { LARGEST_JACOBIAN = 1000 };

// `count` right-hand sides, and a matrix that need not be kept.
typedef struct {
    size_t size, count;
    double *matrix;
    bool is_by_rows;
    double *sides; // [count][size]
    bool wants_condition;
} LinearSystem;

// Puts the solutions in place of the sides. It returns 0 if they are of no use, and otherwise 1, or
// the reciprocal condition number if that is wanted. The caller brings it, so that an evaluator
// links no LAPACK.
typedef double LinearSolver(LinearSystem system);

struct MeanField {
    const Problem *problem;
    LinearSolver *solve;
    void *workspace; // the problem type's own
    double cost;     // of one mean or score, in multiplications
    double jacobian_cost;
    const char *reason; // why it can measure nothing, or NULL
};

MeanField mean_field_open(Arena *arena, const Problem *problem, LinearSolver *solve);

Score mean_field_score(MeanField *mean_field, const double *theta);
Score mean_field_test(MeanField *mean_field, const double *theta);

// The Jacobian of the type's `mean`. Its size is 0 where f is not smooth, or not finite.
Matrix mean_field_jacobian(MeanField *mean_field, const EvaluatorModel *model, const double *theta,
                           Arena *arena);

// The randomness of the evaluator's reply near theta, for up to LARGEST_JACOBIAN dimensions.
// The arena owns it, and it needs neither the mean field nor theta afterwards.
ReplyNoise mean_field_noise(MeanField *mean_field, const EvaluatorModel *model, const double *theta,
                            Arena *arena);
