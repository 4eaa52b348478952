// Sample paths of the linearised loop.
#pragma once

#include "stability/tangent_loop.h"

typedef struct TangentSystem TangentSystem;

// Its lanes are those of one replica after another. Each `draw` has other random numbers, which are
// always the same. Unless the loop is forced, the history is random, and the delays' traces must
// have been played.
TangentSystem *tangent_system_open(Arena *arena, const TangentLoop *loop, const Delays *delays,
                                   TangentShape shape, uint32_t draw);

// Makes so many steps, and sets energies[lane] to the sum of |error|^2 over them. A forced loop's
// error is from the root, and if its scenario averages, each step's is that of their mean.
void tangent_system_advance(TangentSystem *system, int64_t steps, double *energies);

void tangent_system_scale_lane(TangentSystem *system, size_t lane, double factor);

double tangent_system_copy_cost(const TangentSystem *system);

// Lane `to` goes on from where lane `from` of the same replica is, with random numbers of its own.
void tangent_system_copy_lane(TangentSystem *system, size_t from, size_t to);
