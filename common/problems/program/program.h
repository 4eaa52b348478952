// f from the user's own program, one process for each evaluator and sample path. It reads an int64
// request number and p doubles, and writes p doubles and a loss, all little-endian.
#pragma once

#include "model/problem.h"

extern const ProblemType PROGRAM_PROBLEM;
