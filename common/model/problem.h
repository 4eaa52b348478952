// A problem is the f whose root is sought. A type of problem is one ProblemType, listed in
// scenario/problem_types.c. Its own struct starts with a Problem.
#pragma once

#include "model/matrix.h"

enum { MOST_DIMENSIONS = 10000000 };

typedef struct Evaluator Evaluator;
typedef struct ProblemType ProblemType;

typedef struct {
    const ProblemType *type;
    size_t dimension;
    size_t state_size; // doubles a lane that an evaluator carries from one request to the next
} Problem;

struct ProblemType {
    const char *name;

    // Reads the scenario's `problem` object.
    Problem *(*read)(Field problem);

    // Sets evaluator->workspace, if the type needs one.
    bool (*open)(Evaluator *evaluator, Arena *arena, Failure *failure);

    // y = f(theta) for request k, both [dimension][lanes], before the evaluator's noise is added.
    bool (*evaluate)(Evaluator *evaluator, int64_t k, const double *theta, double *y,
                     Failure *failure);

    // The mean of f at one point, and its Jacobian there.
    void (*mean)(const Problem *problem, const double *theta, double *f);
    Matrix (*jacobian)(const Problem *problem, const double *theta, Arena *arena);
};
