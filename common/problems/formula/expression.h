// f as a formula a component, in x0, x1, ... Formulas that name w0, w1, ... take the evaluator's
// noise there, as H(theta, w), and f is their mean.
#pragma once

#include "model/problem.h"

extern const ProblemType EXPRESSION_PROBLEM;
