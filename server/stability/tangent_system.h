// Sample paths of the linearised loop, with nothing that does not multiply the error.
#pragma once

#include "loop/iterate.h"
#include "loop/timeline.h"
#include "stability/delays.h"
#include "stability/linearisation.h"

// reply = jacobian * error, and the update multiplies that by the gain.
typedef struct {
    Matrix gains[MAX_EVALUATORS], jacobians[MAX_EVALUATORS];
    Matrix projector;           // keeps the error off a line of roots; of size 0 for none
    const Linearisation *noise; // if set, the replies have its multiplying noise
} TangentLoop;

// The whole of a linearisation, with or without its noise.
TangentLoop tangent_loop_of(const Linearisation *linearisation, bool has_noise);

// One of its equation's blocks, with no noise.
TangentLoop tangent_loop_of_block(const Equation *equation, const EquationBlock *block);

// How many times larger an error can be after a step, at most.
double tangent_loop_reach(const TangentLoop *loop, const Scenario *scenario);

// The effort of a step, and the memory, for this many paths.
double tangent_loop_cost(const TangentLoop *loop, const Delays *delays, size_t lanes);
double tangent_loop_bytes(const TangentLoop *loop, const Delays *delays, size_t lanes);

typedef struct TangentSystem TangentSystem;

// From a random history, which is always the same. The delays' traces must have been played.
TangentSystem *tangent_system_open(Arena *arena, const TangentLoop *loop, const Delays *delays,
                                   size_t lanes);

// Makes so many steps, and sets energies[lane] to the sum of |error|^2 over them.
void tangent_system_advance(TangentSystem *system, int64_t steps, double *energies);

void tangent_system_scale_lane(TangentSystem *system, size_t lane, double factor);

double tangent_system_copy_cost(const TangentSystem *system);

// Lane `to` goes on from where lane `from` is, with random numbers of its own.
void tangent_system_copy_lane(TangentSystem *system, size_t from, size_t to);
