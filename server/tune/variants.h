// One scenario with other values for some keys. What those leave alone is worked out only once: its
// data sets, traces, roots and laws of delay.
#pragma once

#include "stability/verdict.h"
#include "sweep/dataset_cache.h"
#include "tune/key.h"

// Once its keys are added, threads only read it.
typedef struct {
    json_t *document; // as it was given
    Scenario given;
    const char *program; // for a problem that is one, or NULL
    Key *keys;
    size_t key_count;

    DatasetCache *datasets;
    Equilibria equilibria;
    const Delays *delays,
        *played; // the second has a period of each trace; NULL if theory chooses them
} Variants;

// Refuses a document that is no scenario. The arena owns the result, which has its own copy.
Variants *variants_open(Arena *arena, const json_t *document, const char *name, const char *program,
                        Failure *failure);

// `values` has one for each key. NaN leaves a key as the scenario has it.
json_t *variants_document(Arena *arena, const Variants *variants, const double *values,
                          Failure *failure);
bool variants_read(Arena *arena, const Variants *variants, const double *values, Scenario *scenario,
                   Failure *failure);

typedef struct {
    Judge judge;
    Judge played; // the same, or if that is quicker for rates, with its traces written out
} Variant;

// `effort` is for each figure.
bool variants_judge(Arena *arena, const Variants *variants, const double *values, double effort,
                    Variant *variant, Failure *failure);
