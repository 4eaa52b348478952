// A scenario as the analysis sees it: linearised at the root that the start leads to, with fixed
// delays.
#pragma once

#include "analysis/equation.h"
#include "equilibria/equilibria.h"

typedef struct {
    const Scenario *scenario;
    LinearLoop loop;
    Equation equation;
    const EvaluatorPlan *plans[MAX_EVALUATORS]; // of each term
    const char *assumptions[MAX_EVALUATORS];    // how a delay that is not fixed was chosen, or NULL
    const char *no_root;                        // why there is no error to measure, or NULL
    const char *no_moments; // why the noise is more than `loop` can hold, or NULL
    const char *refusal;    // why a run would find no delay for "auto", or NULL
    Equilibria equilibria;
} Linearisation;

// The size of the matrices: the dimension, or 1 if the Jacobian and the gains are plain numbers.
size_t linearisation_size(Arena *arena, const Scenario *scenario);

// `delays` gives each evaluator's; if it is NULL they come from the scenario's rules and latency.
// Refuses a problem past the size limits.
bool linearisation_make(Arena *arena, const Scenario *scenario, const int64_t *delays,
                        Linearisation *result, Failure *failure);

// The same, without the search for roots if the caller has their `equilibria` already.
bool linearisation_make_at(Arena *arena, const Scenario *scenario, const Equilibria *equilibria,
                           const int64_t *delays, Linearisation *result, Failure *failure);

// The stable fixed delay of least growth for this term, from `least` on.
// Refuses if there is none, with an alpha that would do.
bool linearisation_best_delay(const Linearisation *linearisation, int term, int64_t least,
                              int64_t *delay, Failure *failure);

// The effort allowed for one question: some seconds.
#define PREDICTION_EFFORT 1e10
