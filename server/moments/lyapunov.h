// A rough solver for X - A X A' / r^2 = C, by Bartels and Stewart's method on the equation's
// continuous form. It serves as a preconditioner, so it stays regular for every A and r.
#pragma once

#include "base/arena.h"

typedef struct {
    int size;
    double *basis, *turned; // A's Schur basis, and its transpose
    double *schur, *diagonal, *work;
    double radius;
} Lyapunov;

Lyapunov lyapunov_open(Arena *arena, int size, const double *matrix);

// Sets r. An eigenvalue of A is taken to be at least `gap` to the left of it.
void lyapunov_shift(Lyapunov *lyapunov, double radius, double gap);

// Replaces C with X.
void lyapunov_solve(const Lyapunov *lyapunov, double *matrix);
