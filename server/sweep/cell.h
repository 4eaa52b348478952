// One cell of a sweep: its scenario, and its row.
#pragma once

#include "sweep/dataset_cache.h"
#include "sweep/sweep.h"

// What all cells share. Threads only read it.
typedef struct {
    const SweepOptions *options;
    json_t *base;  // the scenario before any key is varied
    json_t *files; // the hash of each file that cells read
    DatasetCache *cache;
    size_t threads;     // for one cell
    size_t first_valid; // of the cells that were probed
    // That cell's, from which the others take the traces and roots that they have in common.
    const Scenario *first;
    Equilibria equilibria;
} Cells;

// Refuses a sweep in which no cell seems to be a valid scenario, as with a misspelt key.
bool cells_open(Arena *arena, const SweepOptions *options, Cells *cells, Failure *failure);

bool cell_read(Arena *arena, const Cells *cells, size_t cell, Scenario *scenario, Failure *failure);

// {cell, the varied keys, and the method's result or `failure`}, which the arena owns. NULL if the
// whole sweep must stop.
json_t *cell_compute(Arena *arena, const Cells *cells, size_t cell, bool is_last, Failure *failure);
