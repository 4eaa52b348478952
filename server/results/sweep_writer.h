// Writes a sweep's folder. Many processes may do so at once, each with a shard of its own.
#pragma once

#include "results/sweep_folder.h"

typedef struct {
    const char *folder, *path;
    int fd;
} SweepWriter;

// Writes a file that shards on many machines may write at once. Unless `may_replace`, the first
// one stands.
bool sweep_store(Arena *arena, const char *folder, const char *name, const json_t *value,
                 bool may_replace, Failure *failure);

// Makes the folder and stores the plan. If it holds one already, refuses unless the two ask for
// the same rows. Rows of an earlier revision are set aside, and `earlier` is then their folder.
bool sweep_claim(Arena *arena, const char *folder, const json_t *plan, const char **earlier,
                 Failure *failure);

// Opens the shard's file to add to it, and holds its lock until the arena is freed.
SweepWriter *sweep_writer_open(Arena *arena, const char *folder, Shard shard, Failure *failure);

// `line` ends with its line break. It is in the file on return, so a crash keeps it.
bool sweep_writer_add(SweepWriter *writer, const char *line, Failure *failure);

// The last use of the whole sweep's writer: leaves sweep.jsonl with the rows of every file, each
// once and in order.
bool sweep_writer_gather(SweepWriter *writer, Failure *failure);

// Writes sweep.jsonl and sweep.csv from the rows that the shards have so far.
bool sweep_merge(const char *folder, Failure *failure);
