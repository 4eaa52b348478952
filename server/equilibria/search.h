// Ways to find a root of a mean field. Work is counted and never timed, so that a scenario always
// gets the same roots.
#pragma once

#include "model/mean_field.h"
#include "model/scenario.h"

// One part of a field: share * gain * (the mean of the model's replies + bias).
typedef struct {
    const EvaluatorModel *model; // NULL for the problem's own field
    Matrix gain;
    double share;
    const double *bias; // or NULL
    size_t twins;       // the terms right after it that are the same, and are left empty
} FieldTerm;

typedef struct {
    MeanField *mean_field;
    size_t term_count;
    const FieldTerm *terms;
    Matrix projector; // takes out the directions along a line of roots; of size 0 for none
    double budget;    // multiplications left
} Search;

// In the field whose roots `error` is measured from. Bias never moves those.
Search search_for_roots(Arena *arena, const Scenario *scenario, const double *shares,
                        MeanField *mean_field);

// In the mean of the loop's own update. `shares` are as from delay_shares.
Search search_for_equilibria(Arena *arena, const Scenario *scenario, const double *shares,
                             MeanField *mean_field);

FieldTerm search_term_of(const EvaluatorPlan *plan, double share);

// The reply of one term before its gain and share.
void search_term_at(Search *search, const FieldTerm *term, const double *point, double *reply);

void search_field_at(Search *search, const double *point, double *f);

// Of one term before its gain and share, and of the field. Of size 0 where that is not smooth.
Matrix search_term_jacobian_at(Arena *arena, Search *search, const FieldTerm *term,
                               const double *point);
Matrix search_jacobian_at(Arena *arena, Search *search, const double *point);

// Whether Newton's method can take its usual number of steps within the budget.
bool search_can_differentiate(const Search *search);

// A reciprocal condition number under which the field's Jacobian counts as singular.
double search_singularity(const Search *search);

// Each starts from `point`, and moves it.

// Newton's method. True if it ends at a root where the Jacobian is not singular.
bool search_newton(Search *search, double *point);

// Goes with the field, as the loop would with a small step size and no delay or noise.
void search_follow(Search *search, double *point);

// L-BFGS on the problem's loss, which needs no Jacobian. The loss must have a least curvature,
// which proves how near the minimiser is.
bool search_minimise(Search *search, double *point);
