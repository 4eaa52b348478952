// Keeps the first data sets that a sweep reads, so that its cells share them.
#pragma once

#include "data/dataset.h"

enum { MAX_SHELVED = 64 }; // further files are read for each cell

typedef struct {
    Arena arena;
    const char *label; // the file, and how it was read
    Dataset data;
} Shelved;

typedef struct {
    DataSource source; // first, so that its callback can find the rest
    Shelved items[MAX_SHELVED];
    size_t count;
    bool is_sealed; // it takes no more, and so threads may use it at once
} DatasetCache;

// The arena owns it.
DatasetCache *dataset_cache_open(Arena *arena);

void dataset_cache_empty(DatasetCache *cache);
