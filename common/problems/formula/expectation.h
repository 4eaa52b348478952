// An `expression` problem's mean and covariance over the noise that its formulas take as inputs.
#pragma once

#include "formula/formula.h"
#include "model/mean_field.h"

typedef struct {
    Problem problem;
    Formulas f;
} Expression;

// The formulas compiled, and the variables that they read.
typedef struct {
    Formula *f;
    double *x, *w;
} Compiled;

Compiled compiled_open(Arena *arena, const Problem *problem);

// As in ProblemType.
void expectation_open_mean_field(MeanField *mean_field, Arena *arena);
void expectation_mean(MeanField *mean_field, const EvaluatorModel *model, const double *theta,
                      double *f);
const char *expectation_covariance(MeanField *mean_field, const EvaluatorModel *model,
                                   const double *theta, double *covariance, double *scatter);
