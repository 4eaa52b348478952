// The stable intervals of the varied delay where a weight changes the equation with it, so that
// crossings do not recur. The unstable roots are counted at each whole delay in turn.
#pragma once

#include "analysis/windows.h"

// Goes as far as `up_to`, or as the effort allows. With a negative `up_to` it goes past the
// equation's own delay and the windows that its present weight would give, and some way on while
// delays are stable. The DDE's ends are found between whole delays, and they are its only
// crossings.
Windows window_scan(Arena *arena, const Equation *equation, double up_to, Effort *effort);
