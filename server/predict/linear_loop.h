// A linearisation with fixed delays, as the analysis of roots and frequencies takes it.
#pragma once

#include "stability/delays.h"
#include "stability/linearisation.h"

// The delays must be fixed. It has a term for each group, with its weight.
LinearLoop linear_loop_make(Arena *arena, const Linearisation *linearisation, const Delays *delays);

// Whether such a loop has all of the linearisation's noise.
bool linear_loop_has_the_noise(const Linearisation *linearisation);
