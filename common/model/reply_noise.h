// The randomness of an evaluator's reply near a point. With e = theta - point, and before the gain
// and any noise that the scenario adds,
//
//     reply = mean + Jacobian e + xi + K e
//
// where the vector xi and the matrix K are random with mean 0: batches, noise inputs or a chain's
// moves make them. Matrices are [dimension][dimension], by columns.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// The most numbers that a description may hold. Noise that needs more counts as coloured.
enum { LARGEST_REPLY_NOISE = 20000000 };

// How xi and K depend on earlier requests.
typedef enum {
    NOISE_WHITE,    // not at all
    NOISE_AR1,      // xi is AR(1) with the evaluator's noise.correlation, and K is 0
    NOISE_MARKOV,   // through a finite chain alone: see `moves`
    NOISE_COLOURED, // in some way that only sample paths show
} NoiseMemory;

// A move of a finite chain, and the whole reply on it: offset + jacobian e.
typedef struct {
    size_t from, to;
    double chance; // given `from`; above 0
    const double *offset, *jacobian;
} NoiseMove;

typedef struct {
    NoiseMemory memory;
    const char *reason;       // why it is NOISE_COLOURED; otherwise NULL
    bool multiplies;          // K is not 0
    double reply_cost;        // of one reply, in multiplications; 0 if it is like any formula's
    const double *covariance; // E[xi xi'], or NULL for none; for white and AR(1) noise

    // For white noise that multiplies. With second = E[e e'] and first = E[e], adds
    //     E[K second K'] + E[K first xi'] + E[xi first' K']
    // to `sum`. It is linear in both, `second` is any symmetric matrix, and NULL is a `first` of 0.
    // The context belongs to the thread that made it.
    void (*add_scatter)(void *context, const double *second, const double *first, double *sum);
    void *context;
    double cost;       // of add_scatter, in multiplications
    double setup_cost; // the most that all its calls together take beyond that

    // For a problem with noise inputs w: E[(dH/dw)(dH/dw)'], through which `relative` noise acts.
    // NULL if `relative` is 0.
    const double *sensitivity;

    // For Markov noise. The first request moves from the state `initial`, which reaches all others.
    const NoiseMove *moves;
    size_t move_count, state_count, initial;
} ReplyNoise;

static inline ReplyNoise reply_noise_coloured(bool multiplies, const char *reason) {
    return (ReplyNoise){.memory = NOISE_COLOURED, .reason = reason, .multiplies = multiplies};
}
