// The frequencies at which the varied delay can put a root on the imaginary axis: those where
// φ(iω)·I − α·Σ_held B_i·exp(−iω·d_i) − μ·α·B_varied is singular for some |μ| = 1.
#pragma once

#include "analysis/windows.h"

// Fills windows->crossings. `fineness` divides the sweep's steps. False if one may be missing.
bool crossings_find(Arena *arena, const Equation *equation, double fineness, Windows *windows,
                    Effort *effort);
