// A run's evaluators by name: all that is needed to read its records.
#pragma once

#include "model/scenario.h"

typedef struct {
    const char *name;
    size_t first, count; // its copies in the list of evaluators
} RosterEntry;

typedef struct {
    const RosterEntry *entries;
    size_t entry_count, evaluator_count;
} Roster;

Roster roster_of(Arena *arena, const Scenario *scenario);

// From a start record, which must outlive it, without reading the files that its scenario names.
Roster roster_of_start(Arena *arena, const json_t *start);

// Many names share a few rows or curves: the first ones and the last have their own, and those
// between share the last but one. This is the row of name `index` among `count`.
static inline size_t abridged_row(size_t index, size_t count, size_t rows) {
    return count <= rows ? index : index + 1 == count ? rows - 1 : min_size(index, rows - 2);
}

static inline bool abridged_away(size_t index, size_t count, size_t rows) {
    return count > rows && abridged_row(index, count, rows) == rows - 2;
}
