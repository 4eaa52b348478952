// Every stable interval of a constant step size, with the delays in steps held.
#pragma once

#include "analysis/max_alpha.h"

// Open at both ends. `from` is 0 if small steps are stable.
typedef struct {
    double from, to;
} AlphaInterval;

typedef struct {
    AlphaInterval *intervals; // in order; one whose `to` is `searched` goes on past it
    int count;
    double searched; // nothing is known beyond it: 0 if nothing is known, infinite if all is
} AlphaIntervals;

// Looks as far as `up_to` or farther, and on to the end of an interval that is open there. It stops
// short if effort runs out, or where root counts do not confirm it. `up_to` may be infinite, but
// the DDE's crossings have no end, so that its search may then take all the effort.
// `first` is from max_alpha_find.
AlphaIntervals alpha_intervals_find(Arena *arena, const Equation *equation, MaxAlpha first,
                                    double up_to, Effort *effort);
