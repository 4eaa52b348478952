// TD(lambda). On request k, an evaluator's chain moves from X to X' at the cost g, and
//   trace = discount * lambda * trace + gradient of V(theta[k], X)
//   y[k]  = (g + discount * V(theta[k], X') - V(theta[k], X)) * trace
// so each term of the trace keeps the theta of its own request. The loss J* is half the stationary
// mean of (cost-to-go - V)^2, and `error` is measured from its stationary points.
// Where X' ends an episode its V is 0, and then the chain and the trace start again.
#pragma once

#include "model/problem.h"

extern const ProblemType TD_PROBLEM;
