// f from the user's own program, one process for each evaluator and sample path. It reads an int64
// request number and p doubles, and writes p doubles and a loss, all little-endian.
#pragma once

#include "model/problem.h"
#include "program/process.h"

extern const ProblemType PROGRAM_PROBLEM;

// Starts the model's program, with the variables that tell it who it is.
Process *program_start(Arena *arena, const EvaluatorModel *model, uint64_t seed, size_t path,
                       Failure *failure);
