// An `expression` problem's mean over the noise that its formulas take as inputs.
#pragma once

#include "formula/average.h"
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

// The noise components that one or two formulas name.
typedef struct {
    size_t indices[MAX_NORMALS], count;
} Inputs;

typedef struct Shortfall Shortfall;

// The mean field's workspace is one for each problem, by Problem.own_number.
typedef struct {
    const Expression *expression;
    Compiled compiled;
    Inputs *inputs; // by formula
    bool *is_additive;
    Shortfall *shortfalls;   // by formula and evaluator
    const Average *averages; // by the count of inputs
    size_t slot;             // of the evaluator, in `shortfalls`
    Noise noise;
    double deviation;
} Averager;

// Sets x to theta, and takes the evaluator's noise as it is there.
Averager *averager_at(MeanField *mean_field, const EvaluatorModel *model, const double *theta);

// Sets these components of w from the standard normals z.
void averager_set_noise(const Averager *averager, const Inputs *inputs, const double *z);

// The mean of formula i, or NaN.
double averager_mean(Averager *averager, size_t i);
