// The least merit in a box. An even sample finds the islands, short descents from its local minima
// compare them, and the best few are followed to the end. Nothing is random or timed, so the answer
// is the same for any number of threads.
#pragma once

#include "tune/descent.h"

typedef struct {
    Landscape landscape;
    double acceptable;   // merits under this are on an island
    const double *start; // a point to add to the sample, or NULL
    bool is_cheap;       // trials take a moment, so there are ten times as many
    size_t threads;
} Optimisation;

typedef struct {
    Candidate *items; // best first, and all different; none only if it was cancelled at once
    size_t count;
} Candidates;

Candidates optimise(Arena *arena, const Optimisation *optimisation);

// About how many trials that takes.
size_t optimise_trials(const Optimisation *optimisation);

// Point `index` of the even sample.
Candidate optimise_sample_point(const Key *keys, size_t count, size_t index);
