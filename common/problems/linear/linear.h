// f(theta) = A theta + b
#pragma once

#include "model/problem.h"

extern const ProblemType LINEAR_PROBLEM;
