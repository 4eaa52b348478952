// The loop with its evaluators in this process. Each request is answered as it is made; the picks
// alone say when an answer counts.
#pragma once

#include "loop/iterate.h"
#include "loop/losses.h"
#include "statistics/error_stats.h"

typedef struct {
    Iterate iterate;
    ErrorStats errors;
    Losses losses;
    Evaluator **evaluators;
} Local;

double local_bytes(const Scenario *scenario, size_t lanes);

// The state before step 0.
bool local_open(Arena *arena, const Scenario *scenario, const Equilibria *equilibria, Paths paths,
                Local *local, Failure *failure);

// picks is [evaluator], or with `by_lane` [evaluator][lane].
bool local_step(Local *local, const Pick *picks, bool by_lane, Failure *failure);
