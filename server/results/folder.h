// The output folder, and writing whole files into it.
#pragma once

#include "json/value.h"

#include <stdio.h>

#define TELEMETRY_FILE "telemetry.jsonl"
#define THETA_FILE "theta.f64"
#define AVERAGED_FILE "averaged.f64"
#define CHECKPOINT_FILE "checkpoint"
#define REPORT_FILE "report.html"

// `wanted`, or if that is NULL, a name under runs/ that is made of `label` and the time.
// It is only a name until folder_make, so that bad input leaves nothing behind.
const char *folder_choose(Arena *arena, const char *wanted, const char *label);

// Refuses a folder that already holds one of `files`, a list that ends with NULL.
bool folder_check_unused(const char *folder, const char *const files[], Failure *failure);

// With its parents.
bool folder_make(const char *folder, Failure *failure);

// Removes those of `files` that are there, and their drafts.
void folder_remove(const char *folder, const char *const files[]);

// A result of several files is written into a hidden folder inside `folder`, and moved out when it
// is whole. So a full disk or a crash leaves nothing that the next attempt would refuse.
// The last of `files` is the one that marks a folder as holding the result.
const char *staging_open(Arena *arena, const char *folder, const char *const files[],
                         Failure *failure);

// Moves the files out if `is_whole`, or else removes them. False unless they were moved.
bool staging_close(const char *folder, const char *const files[], bool is_whole, Failure *failure);

// Waits until the file is on the disk, if its file system can tell. False sets errno.
bool disk_sync(int fd);

// A file that appears under its name only when it is whole.
typedef struct {
    FILE *stream;
    const char *path, *draft_path;
} Draft;

bool draft_open(Arena *arena, const char *folder, const char *name, Draft *draft, Failure *failure);

// Closes the stream. On failure the draft is removed, and an earlier file stays.
bool draft_publish(Draft *draft, Failure *failure);

// The same, once it is on the disk: for a file that replaces the only copy of some work.
bool draft_publish_durably(Draft *draft, Failure *failure);

bool folder_write_json(const char *folder, const char *name, const json_t *value, Failure *failure);
bool folder_write(const char *folder, const char *name, const void *bytes, size_t size,
                  Failure *failure);
