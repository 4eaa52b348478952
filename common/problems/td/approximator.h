// V(theta, state), the estimate of the cost-to-go: linear in features, a network on them, or
// formulas. A network's theta is each hidden unit's weights and then its bias, then the output's.
#pragma once

#include "td/chain.h"

typedef struct {
    const Chain *chain;
    size_t dimension;
    size_t inputs;       // what V sees of a state: its features, or for formulas the state itself
    size_t hidden;       // tanh units
    const double *table; // features as [state][inputs], or NULL
    Formulas features;   // in s0, ...
    Formulas value;      // in x0, ... and s0, ...: one for all states, or one for each
} Approximator;

// Reads `features` and `hidden`, or `value`.
// `is_filled` is as in Site.
Approximator approximator_read(Field field, const Chain *chain, bool is_filled);

// An approximator at work on one thread.
typedef struct {
    const Approximator *approximator;
    size_t lanes;
    Formula *formulas;
    double *x, *s;
    uint32_t *rows;
    double *units, *gradient;
} Estimator;

Estimator estimator_open(Arena *arena, const Approximator *approximator, size_t lanes);

// seen[inputs][lanes], from state[size][lanes].
void estimator_observe(Estimator *estimator, const double *state, double *seen);

// Sets value[lanes], from theta[dimension][lanes].
void estimator_value(Estimator *estimator, const double *theta, const double *seen, double *value);

// The same, and returns the gradient[dimension][lanes], which lasts while `seen` does and until
// the next call of this.
const double *estimator_gradient(Estimator *estimator, const double *theta, const double *seen,
                                 double *value);
