// A second opinion from the whole covariance of x[n] = (e[n], …, e[n − reach]) in each state of the
// delay's chain.
#pragma once

#include "moments/random_loop.h"

enum { LIFTED_SIZE = 10, LIFTED_STATES = 3 };

// The loop has an undelayed term, whose noise has this variance in each component, and then a term
// with a drawn delay and no noise. Sets squares[n] to E|e[n]|^2, for n from 0 to its last step.
void lifted_follow(const RandomLoop *loop, double variance, double *squares);

// The log growth a step of the rms error, by the power method.
double lifted_growth(const RandomLoop *loop);
