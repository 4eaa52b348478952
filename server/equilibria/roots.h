// The roots of f. Work is counted and never timed, so a scenario always gets the same ones.
#pragma once

#include "equilibria/equilibria.h"

// In multiplications: some seconds for the root that matters, and a moment for any others.
#define ROOT_BUDGET 2e10
#define SIDE_BUDGET 1e8

#define TOO_FAST "turns too fast in its noise to be averaged over"

// Fills `roots` or `no_root`, and the directions along a line of them.
void roots_find(Arena *arena, const Scenario *scenario, Equilibria *equilibria);

// The root of an affine field, and the reciprocal condition number, which is 0 if there is none.
double roots_solve_affine(Search *search, double *point);
