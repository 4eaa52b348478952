// Standardising features by their mean and population deviation.
#pragma once

#include "data/dataset.h"

// Sets the encoding's centre and scale from rows in the file's units: 0 and 1 without
// `standardize`. A constant feature has the scale 1.
void scaling_measure(Arena *arena, const Rows *rows, bool standardize, Encoding *encoding);

// Rewrites `values`, which are the rows' own, and sets rows->shift if they are sparse.
void scaling_apply(Arena *arena, const Encoding *encoding, double *values, Rows *rows);
