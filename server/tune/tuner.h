// The best setting of the free keys, judged by its worst over the ranges of the others. A few cases
// stand for those ranges, and whenever a search of them finds a worse one, it joins the cases.
#pragma once

#include "tune/optimise.h"
#include "tune/trial.h"

#include <pthread.h>

enum { MAX_CASES = 16 };

// A value for each of the variants' keys: the free ones, and then those of --robust.
typedef struct {
    double values[2 * MAX_SEARCHED_KEYS];
    Trial trial;
} Setting;

typedef struct {
    const Variants *variants;
    size_t free_count, threads;
    TrialOptions trial;                                       // `care` is the search's to choose
    void (*progress)(void *context, size_t done, size_t all); // optional; one thread at a time
    void *context;

    // These start at zero.
    bool is_cheap;
    Care care;
    Candidate cases[MAX_CASES];
    size_t case_count;
    pthread_mutex_t lock; // guards the rest
    size_t trials, planned, refused;
    Setting so_far;
} Tuner;

void tuner_open(Tuner *tuner);

// It may be unstable, if nothing better was found. Once cancelled, it is the best so far, as
// the search measured it.
Setting tuner_best(Tuner *tuner);

// The worst over the ranges of --robust, thoroughly measured. `values` are the free keys'.
Setting tuner_worst(Tuner *tuner, const double *values);

// The worst over the cases alone, as the search measures it.
Setting tuner_measure(Tuner *tuner, const double *values);
