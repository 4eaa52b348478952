// Reads a sweep's folder: its plan, and the rows of all its shards as one table.
//
// The plan, sweep.json:
//   {type: "sweep", format, revision, version, name, command, with, options, scenario, files,
//   cells,
//    vary: [{key, values}], best_by}
// `scenario` is the document before any key is varied. Cells count through `vary` with the last key
// changing fastest, and shard I of N has the cells I, I + N, I + 2N and so on. Format 1 has no
// `revision`.
#pragma once

#include "json/value.h"

#define SWEEP_PLAN_FILE "sweep.json"
#define SWEEP_ROWS_FILE "sweep.jsonl"
#define SWEEP_CSV_FILE "sweep.csv"
#define SWEEP_PROGRAM_FILE "program.json"
#define SWEEP_CELLS_FOLDER "cells" // holds a folder for each cell that writes files

enum { SWEEP_FORMAT = 2, MAX_SWEEP_CELLS = 10000000, MAX_SHARDS = 10000 };

// A count of 0 stands for the whole sweep.
typedef struct {
    size_t index, count;
} Shard;

typedef struct {
    const char *text; // not terminated; NULL while the cell has no row
    unsigned length;  // with the line break
    bool is_failure;
} SweepLine;

typedef struct {
    const char *path;
    json_t *plan;
    size_t cells;
    size_t found;       // cells that have a row
    size_t shard_count; // the largest N among the files, or 0
    SweepLine *lines;   // by cell
} SweepFolder;

// "sweep.jsonl" or "sweep.I-of-N.jsonl"
const char *shard_file_name(Arena *arena, Shard shard);

// The arena owns each result.
json_t *sweep_folder_plan(Arena *arena, const char *path, Failure *failure);

// Finds the rows of one shard, or with (Shard){0} those of every file. A row that a crash tore does
// not count, and a result takes the place of a failure.
SweepFolder *sweep_folder_open(Arena *arena, const char *path, Shard shard, Failure *failure);

// The cell's row, or NULL with STATUS_DONE if it has none. Threads may call it at once.
json_t *sweep_folder_row(Arena *arena, const SweepFolder *folder, size_t cell, Failure *failure);

// Visits the rows one at a time and in order. They are parsed on all cores.
typedef void SweepVisitor(void *context, size_t cell, json_t *row);
bool sweep_folder_each(const SweepFolder *folder, SweepVisitor *visit, void *context,
                       Failure *failure);

// "2 of 40 cells are missing, in shards 1, 3 of 8", or NULL if none is.
const char *sweep_folder_missing(Arena *arena, const SweepFolder *folder);

// The names of the files of rows, in order and ending with NULL.
const char **sweep_folder_rows_files(Arena *arena, const char *path);

// Locks one of them until it is closed, or refuses if another process is writing it.
bool sweep_folder_lock_rows(int fd, const char *path, Failure *failure);
