// How fast errors grow near an equilibrium: by theory where the delays and the noise allow it, and
// otherwise by an estimate. Work is counted, and the random numbers are fixed, so neither depends
// on the scenario's `steps` or `seed`.
#pragma once

#include "analysis/roots.h"
#include "stability/delays.h"
#include "stability/linearisation.h"

// A log growth a step.
typedef struct {
    double value;
    double error; // 0 if it is exact
    Side side;
    const char *reason; // why the value is not finite, or the side unknown
} Rate;

typedef struct {
    Rate growth;      // of a typical path with no noise
    Rate mean_square; // of the rms error
    Complex root;     // the rightmost, if the delays are fixed; otherwise NaN
} Rates;

Rates rates_unknown(const char *reason);

// With a decreasing alpha the sides are the limit's. The only value is then the growth at the mean
// alpha of the second half of the steps.
Rates rates_find(Arena *arena, const Linearisation *linearisation, const Delays *delays,
                 double effort);

// Under another alpha, which is constant.
Rates rates_at(Arena *arena, const Linearisation *linearisation, const Delays *delays, double alpha,
               double effort);

// Of the ODE that the loop follows as alpha tends to 0, in its own time.
Rate rates_limit(Arena *arena, const Linearisation *linearisation, const Delays *delays,
                 double effort);

// Whether paths can stay near it: because the field leads to it, or the delay makes it stable.
bool rates_can_hold(const Linearisation *linearisation, const Delays *delays, double effort);

// Above 0 if the loop with this constant alpha is stable in mean square, below 0 if it is not, and
// NaN if theory cannot tell within the effort. It passes smoothly through 0 at a boundary.
double rates_margin(const Linearisation *linearisation, const Delays *delays, double alpha,
                    Effort *effort);

// `unit` is the time that a step stands for.
Rate rate_of_root(Arena *arena, Rightmost rightmost, double unit);
