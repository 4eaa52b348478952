// Growth rates from sample paths of the tangent system, for loops that theory cannot solve.
//
// A stage is twice as long as the one before, and its rate is a smoothly weighted mean, so that
// neither a transient nor part of a turn passes for growth. Delays that repeat are taken in whole
// periods. The mean square is carried by rare paths, which a plain average would miss: so in each
// of several populations, paths that grow are cloned in place of those that shrink.
#pragma once

#include "stability/tangent_system.h"

typedef struct {
    double rate;  // a step; NaN if the effort does not allow an estimate
    double error; // three standard errors, the drift between stages, and the bias of cloning
} Exponent;

typedef struct {
    bool is_mean_square; // or else a typical path's
    double polish;       // the effort to spend once the sign is clear
    double least;        // a rate that is clearly under this needs no polish
    bool may_shorten; // the last part of what occurred may stand for it, if the whole is too costly
} ExponentOptions;

Exponent lyapunov_exponent(const TangentLoop *loop, const Delays *delays, ExponentOptions options,
                           Effort *effort);
