// The cells of a sweep: every combination of the varied keys' values, the last key fastest.
#pragma once

#include "json/value.h"

typedef struct {
    const char *key;
    json_t *values;
    size_t count;
    size_t stride;  // cells from one value to the next
    bool has_words; // some value may name a file
} GridAxis;

typedef struct {
    GridAxis *axes;
    size_t axis_count, cells;
} Grid;

// From the texts KEY=VALUES. Refuses too many cells before it makes any value.
bool grid_read(Arena *arena, const char *const texts[], size_t count, Grid *grid, Failure *failure);

static inline size_t grid_place(const GridAxis *axis, size_t cell) {
    return cell / axis->stride % axis->count;
}

static inline json_t *grid_value(const GridAxis *axis, size_t cell) {
    return json_array_get(axis->values, grid_place(axis, cell));
}

// A copy of `base` with the cell's values set, which the arena owns.
json_t *grid_document(Arena *arena, const Grid *grid, const json_t *base, size_t cell,
                      Failure *failure);

// [{key, values}], as a new reference.
json_t *grid_describe(const Grid *grid);

// A value in a few characters that are safe on a terminal.
const char *grid_label(Arena *arena, const json_t *value);
