// The way down from one point of a box, by NLopt's simplex methods. They only compare merits, so a
// cusp or the jump at the edge of an island does not mislead them.
#pragma once

#include "base/cancel.h"
#include "tune/key.h"

enum { MAX_SEARCHED_KEYS = 10 };

typedef struct {
    const Key *keys;
    size_t count;
    // Less is better. `bar` is the merit to beat, or infinite. Threads call it at once.
    double (*merit)(void *context, const double *values, double bar);
    void *context;
    const Cancel *cancel;
} Landscape;

typedef struct {
    double values[MAX_SEARCHED_KEYS];
    double merit;
} Candidate;

// One simplex, whose edge is this share of each range, for at most so many trials.
Candidate descent_begin(const Landscape *landscape, Candidate start, double edge, size_t trials);

// Fresh simplexes while they gain, and then steps of each whole key, after which the others settle
// again. Each of those two parts has so many trials.
Candidate descent_finish(const Landscape *landscape, Candidate start, double edge, size_t trials);
