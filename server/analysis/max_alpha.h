// The end of the first stable interval of a constant step size, with the delays in steps held.
#pragma once

#include "analysis/equation.h"

typedef enum {
    MAX_ALPHA_FOUND,
    MAX_ALPHA_UNLIMITED,  // every α is stable
    MAX_ALPHA_NONE,       // no α up to `value` is stable; `value` may be infinite
    MAX_ALPHA_INACCURATE, // the search and the root count disagree, or effort has run out
} MaxAlphaOutcome;

typedef struct {
    MaxAlphaOutcome outcome;
    double value;
    bool is_from_zero; // every smaller α is stable
} MaxAlpha;

MaxAlpha max_alpha_find(const Equation *equation, Effort *effort);
