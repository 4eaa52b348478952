// Counts the roots right of a vertical line by the argument principle. Each step up the line is
// short enough that det Δ provably has no zero in it and turns by a known angle, so no root is
// missed, however long the delay.
#pragma once

#include "analysis/characteristic.h"

// In place of a count: a root is on the line or too near to pass, or effort has run out.
enum { COUNT_UNKNOWN = -1 };

typedef struct {
    Complex guess;
    double promise; // its real part, less how far off that may be
} Seed;

// Guesses at the roots that a line passed, the most promising first.
typedef struct {
    Seed *items;
    int count, capacity;
} Seeds;

// When the list is full, the least promising is dropped.
void seeds_add(Seeds *seeds, Seed seed);

// With multiplicity, and with conjugates. `seeds` may be NULL.
int64_t contour_count(CharacteristicMatrix *delta, double sigma, Seeds *seeds);

// The roots of the whole equation with Re s > 0.
int64_t contour_count_unstable(const Equation *equation, Effort *effort);

// After characteristic_solve at s: s less this is nearer a root. It is Newton's step for a scalar,
// and unlike Newton's on the determinant it stays quadratic when components share a root.
Complex contour_correction(const CharacteristicMatrix *delta);
