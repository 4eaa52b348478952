// f = minus the gradient of a linear model's mean loss, plus l2 |theta|^2 / 2. Each evaluator
// draws batches from rows of its own.
#pragma once

#include "model/problem.h"

extern const ProblemType REGRESSION_PROBLEM;
