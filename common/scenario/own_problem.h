// An evaluator's own `A`, `b` or `f`, which make it a problem of its own.
#pragma once

#include "model/problem.h"

// For Site.own_dimension, from the evaluators by name.
size_t own_problem_dimension(json_t *evaluators);

// Refuses an evaluator's key that only another type of problem can honour.
void own_problem_check_type(Field evaluator, const Problem *whole);

// The scenario's problem, while it learns of the evaluators'.
typedef struct {
    Problem *whole;
    const Problem **list;
} OwnProblems;

OwnProblems own_problems_open(Arena *arena, Problem *whole, size_t capacity);

// The evaluator's own problem, or else the scenario's, which was read from `problem`.
const Problem *own_problem_read(Field evaluator, Field problem, const Site *site,
                                OwnProblems *owns);

// An evaluator's problem as if it were the scenario's. NULL if it has none of its own.
json_t *own_problem_json(Arena *arena, json_t *problem, const json_t *evaluator,
                         const Problem *own);
