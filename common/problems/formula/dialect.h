// Where muParser differs from C. Its inverse hyperbolic functions and log2 lose digits, its rint
// takes halves up, and its && and || cut constants down to whole numbers. Dialect 2 is C's.
// Dialect 1 is muParser's, in which older runs were stored.
#pragma once

#include "formula/formula.h"

// Reads the problem's `dialect` into each of its lists of formulas, which end with NULL. The
// default is filled in only where it matters. `is_filled` is as in Site.
void dialect_read(Field problem, bool is_filled, Formulas *const lists[]);

// Readies a muParser handle, and the text that it will be given, for dialect 2.
void dialect_apply(void *parser, char *text);
