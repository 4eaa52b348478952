// Scores over paths: a row for each step that is scored, and a column for each name.
#pragma once

#include "scoring/scores.h"
#include "statistics/running_moments.h"

typedef struct {
    size_t rows;
    Scores names;                        // in the order that they came
    RunningMoments *columns[MAX_SCORES]; // [row], of the values that were known
    size_t failed;                       // evaluations
    Failure first_failure;
} Scoreboard;

Scoreboard *scoreboard_open(Arena *arena, size_t rows);

void scoreboard_add(Scoreboard *board, size_t row, const Scores *scores);
void scoreboard_add_failure(Scoreboard *board, const Failure *why);

// Adds `part` to `total`, and clears it.
void scoreboard_merge(Scoreboard *total, Scoreboard *part);

// Empty unless each of so many paths had the figure, since the rest would be a biased sample.
RunningMoments scoreboard_cell(const Scoreboard *board, size_t row, size_t column, size_t paths);
