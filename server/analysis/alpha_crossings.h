// The constant step sizes that put a root on the imaginary axis, with the delays in steps held.
// A root is at iω when 1/α is an eigenvalue of Σ_i w_i·B_i·exp(−iω·d_i) / ((1 − β)·φ(iω)).
#pragma once

#include "analysis/curves.h"
#include "analysis/equation.h"

// Samples in a period of the longest delay. The sweep samples, so check it by counting roots.
enum { ALPHA_SWEEP_COARSEST = 32, ALPHA_SWEEP_FINEST = 2048 };
// How far an estimate from two samples may be from the refined α.
#define ALPHA_ESTIMATE_SLACK 1.03

typedef struct BlockSweep BlockSweep;

typedef struct {
    BlockSweep *sweep;
    Passage passage;
    double alpha; // an estimate
    int change;   // in the number of unstable roots, as α grows
} AlphaCrossing;

typedef struct {
    Arena arena;
    BlockSweep *sweeps;
    int block_count;
    double damping;         // 1 − β
    bool is_singular;       // ΣB is, which puts a root at s = 0 for every α
    bool stable_when_small; // ΣB is Hurwitz. If not, a delay may still stabilise a larger α
    double scale;           // the least α at which some block has α·‖B‖·(d + 1) = 1 − β

    // Set these before the sweep.
    double ceiling;  // crossings past it may be left out
    bool only_least; // each crossing lowers the ceiling to itself

    AlphaCrossing *crossings;
    size_t count, capacity;
} AlphaSearch;

void alpha_search_open(AlphaSearch *search, const Equation *equation, Effort *effort);
void alpha_search_close(AlphaSearch *search);

// Fills and sorts the crossings. False if effort or memory runs out.
bool alpha_search_sweep(AlphaSearch *search, int fineness);
void alpha_search_sort(AlphaSearch *search);

// Whether all crossings can be had for about the work of those up to `ceiling`.
bool alpha_search_can_exhaust(const AlphaSearch *search, double ceiling);

// Its α to full precision: infinite if it is no crossing after all, and NaN on failure.
double alpha_crossing_refine(const AlphaCrossing *crossing);

// The roots with Re s > 0 at this α, or COUNT_UNKNOWN.
int64_t alpha_count_unstable(const Equation *equation, double alpha, Effort *effort);
