// What a sweep's summary needs, gathered a row at a time.
#pragma once

#include "stability/verdict.h"
#include "sweep/grid.h"

// A cell has its result's VerdictKind, or no result.
enum { CELL_FAILED = VERDICT_UNSTABLE + 1, CELL_STATES };

int cell_state(const json_t *row);
const char *cell_state_name(int state);

// Only a cell that is stable or has no verdict may be the best.
bool cell_state_competes(int state);

typedef struct {
    double mean_square;
    float loss, mean_square_growth;
    float averaged; // its mean_square
    uint8_t state;
    bool is_unreliable;
} Glance;

typedef struct {
    const json_t *vary;   // [{key, values}]
    size_t rows, skipped; // skipped: finished before this process began
    size_t counts[CELL_STATES];
    Glance *glances;            // by cell, if they were asked for
    json_t *notable;            // the rows `best` and `first_failure`, if there are any
    const char *const *ranking; // the figures that cells are compared on, in turn
    const char *best_by;        // the first of them that the best cell has; NULL with no best
    size_t best_cell;
} Survey;

Survey survey_open(Arena *arena, const json_t *vary, size_t glances);

void survey_add(Survey *survey, size_t cell, json_t *row);

// "alpha=0.05, cloud.delay=30"
const char *survey_name_cell(Arena *arena, const Survey *survey, const json_t *row);

// The best cell with its own headline, or why there is none.
const char *survey_headline(Arena *arena, const Survey *survey);

// The object of docs/sweep.md.
json_t *survey_describe(Arena *arena, const Survey *survey);
