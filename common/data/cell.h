// What the text of one cell is.
#pragma once

#include <stdbool.h>

// The whole text as a number within 1e100, correctly rounded. `decimal` is '.' or ','; with any
// other, only whole numbers pass.
bool cell_number(const char *text, char decimal, double *number);

// Empty, NA, NaN and the like. "-" and "None" can be labels, so they count only among numbers.
bool cell_is_missing(const char *text, bool among_numbers);

// Meant as a number, though perhaps with a unit or grouping, as in "$1,200" or "12%". Dates are
// not.
bool cell_looks_numeric(const char *text);

// "1,234" with the mark ',': a decimal, or a thousand and more.
bool cell_is_ambiguous(const char *text, char mark);
