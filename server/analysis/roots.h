// Roots of the characteristic equation, each refined and checked in it. Of a conjugate pair, the
// one with Im s ≥ 0 is given.
#pragma once

#include "analysis/dense.h"
#include "analysis/equation.h"

// Of the imaginary axis.
typedef enum { SIDE_UNKNOWN, SIDE_STABLE, SIDE_UNSTABLE } Side;

typedef struct {
    Complex root;     // NaN if none was found; −∞ if the iteration ends in finitely many steps
    double low, high; // the largest real part of any root lies between these
    bool accurate;    // the bounds agree to five digits, which a double root can still reach
    Side side;        // unknown if low ≤ 0 ≤ high
} Rightmost;

// `guess` may be NaN. A root of a neighbouring equation saves time, and never changes the answer.
Rightmost roots_rightmost(const Equation *equation, Complex guess, Effort *effort);

// For a root locus: replaces the `count` roots of a neighbouring equation with those of this one
// that they and new searches lead to, right of `floor`, rightmost first. Returns the new count.
int roots_follow(const Equation *equation, double floor, Complex *roots, int count, int capacity,
                 Effort *effort);
