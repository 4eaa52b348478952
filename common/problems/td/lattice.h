// A chain as finitely many nodes, on which means are plain linear algebra. A finite chain's nodes
// are its states. A continuous state of one number gets a fine grid with cubic interpolation, so
// some of its "probabilities" are slightly negative.
#pragma once

#include "model/mean_field.h"
#include "td/chain.h"

typedef struct {
    size_t count;
    double *states;
    const double *transitions; // [from][to], without the moves that end an episode
    double *costs;             // the mean cost of a move from each node
    double *weights;           // the stationary distribution
} Lattice;

// Returns NULL, or why the chain has no lattice.
const char *lattice_make(Arena *arena, const Chain *chain, LinearSolver *solve, Lattice *lattice);

// Turns each of values[count][nodes] into its discounted sum over the moves to come, which is
// (I - factor * P)^-1 times it. False if that cannot be worked out.
bool lattice_add_up(const Lattice *lattice, double factor, LinearSolver *solve, double *values,
                    size_t count);

// The reverse: I - factor * P times each.
void lattice_subtract_next(const Lattice *lattice, double factor, double *values, size_t count);
