// Ways to find a root of a mean field. Work is counted and never timed, so that a scenario always
// gets the same roots.
#pragma once

#include "model/mean_field.h"
#include "model/scenario.h"

// The field is the sum over terms of gain * (the mean of that model's replies).
typedef struct {
    MeanField *mean_field;
    size_t term_count;
    const EvaluatorModel *models[MAX_EVALUATORS]; // NULL for the problem's own field
    Matrix gains[MAX_EVALUATORS];
    double budget; // multiplications left
} Search;

// Each starts from `point`, and moves it.

// Newton's method. True if it ends at a root where the Jacobian is not singular.
bool search_newton(Search *search, double *point);

// Goes with the field, as the loop would with a small step size and no delay or noise.
void search_follow(Search *search, double *point);

// L-BFGS on the problem's loss, which needs no Jacobian. The loss must have a least curvature,
// which proves how near the minimiser is.
bool search_minimise(Search *search, double *point);
