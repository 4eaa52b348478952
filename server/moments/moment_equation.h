// The equation of second moments that grow as exp(2 rate n), under a constant step size:
//
//     R = exp(-2 rate) * (one step of R) + source
//
// Its solution is the sum over n of exp(-2 rate n) times the response to the source. That is a
// covariance just when the rate is above the loop's mean-square growth.
#pragma once

#include "analysis/effort.h"
#include "moments/moment_step.h"

typedef struct MomentEquation MomentEquation;

// NULL if it is past the limits on work and memory.
MomentEquation *moment_equation_open(Arena *arena, const RandomLoop *loop, bool is_homogeneous,
                                     Effort *effort);

// A rate typical of the loop: what one step can change, or less where a long delay slows it.
double moment_equation_scale(const MomentEquation *equation);

// Its longest delay.
int64_t moment_equation_reach(const MomentEquation *equation);

typedef struct {
    bool is_solved;
    bool is_covariance;
    // The eigenvalue of E[e e'] that the nearest pole rules: the largest of a covariance, and else
    // the least.
    double size;
} MomentResponse;

// The response of a homogeneous system to noise of unit variance in each component.
MomentResponse moment_equation_respond(MomentEquation *equation, double rate, Effort *effort);

// The stationary E|theta - root|^2 of a loop that is stable in mean square, or NaN.
double moment_equation_floor(MomentEquation *equation, Effort *effort);
