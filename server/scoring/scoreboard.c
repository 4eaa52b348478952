#include "scoring/scoreboard.h"

#include <stdlib.h>
#include <string.h>

static void clear(void *resource) {
    Scoreboard *board = resource;
    for (size_t column = 0; column < board->names.count; column++)
        free(board->columns[column]);
    *board = (Scoreboard){.rows = board->rows};
}

Scoreboard *scoreboard_open(Arena *arena, size_t rows) {
    Scoreboard *board = arena_new(arena, Scoreboard, 1);
    board->rows = rows;
    arena_defer(arena, clear, board);
    return board;
}

// NULL if there is no room for another.
static RunningMoments *column_of(Scoreboard *board, const char *name) {
    size_t j = scores_find(&board->names, name);
    if (j < board->names.count)
        return board->columns[j];
    if (!scores_set(&board->names, name, 0))
        return NULL;
    board->columns[j] = memory_resize(NULL, board->rows, sizeof(RunningMoments));
    return memset(board->columns[j], 0, board->rows * sizeof(RunningMoments));
}

void scoreboard_add(Scoreboard *board, size_t row, const Scores *scores) {
    for (const NamedScore *score = scores->items; score < scores->items + scores->count; score++) {
        RunningMoments *column = column_of(board, score->name);
        if (column && isfinite(score->value))
            running_moments_add(&column[row], score->value);
    }
}

void scoreboard_add_failure(Scoreboard *board, const Failure *why) {
    if (!board->failed++)
        board->first_failure = *why;
}

void scoreboard_merge(Scoreboard *total, Scoreboard *part) {
    for (size_t i = 0; i < part->names.count; i++) {
        RunningMoments *column = column_of(total, part->names.items[i].name);
        for (size_t row = 0; column && row < total->rows; row++)
            running_moments_merge(&column[row], part->columns[i][row]);
    }
    if (!total->failed)
        total->first_failure = part->first_failure;
    total->failed += part->failed;
    clear(part);
}

RunningMoments scoreboard_cell(const Scoreboard *board, size_t row, size_t column, size_t paths) {
    RunningMoments cell = board->columns[column][row];
    return cell.count == (double)paths ? cell : (RunningMoments){0};
}
