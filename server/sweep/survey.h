// What a sweep's summary needs, gathered a row at a time.
#pragma once

#include "sweep/grid.h"

typedef enum { CELL_STABLE, CELL_UNSTABLE, CELL_UNKNOWN, CELL_FAILED, CELL_KINDS } CellKind;
#define CELL_KIND_NAMES NAMES("stable", "unstable", "unknown", "failed")

typedef struct {
    CellKind kind;
    float growth;
    double mean_square;
} Glance;

typedef struct {
    size_t rows, skipped; // skipped: finished before this process began
    size_t counts[CELL_KINDS];
    Glance *glances; // by cell, if they were asked for
    json_t *notable; // the rows `best` and `first_failure`, if there are any
    size_t best_cell, best_rank;
    double best_score;
} Survey;

CellKind survey_kind_of(const json_t *row);

Survey survey_open(Arena *arena, size_t glances);

void survey_add(Survey *survey, size_t cell, json_t *row);

// The field that made the best cell best, or NULL if there is none.
const char *survey_best_by(const Survey *survey);

// {cells, computed, skipped, stable, unstable, unknown, failed, best, best_by, first_failure}
json_t *survey_describe(Arena *arena, const Survey *survey);
