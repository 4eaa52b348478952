// Input files, read whole.
#pragma once

#include "json/field.h"

typedef struct {
    char *bytes; // followed by a zero byte
    size_t size;
} File;

// What messages and results call it.
#define STANDARD_INPUT "stdin"

// Refuses a file of more than `limit` bytes. Pipes work too, and a NULL path is standard input.
bool file_read(Arena *arena, const char *path, size_t limit, File *file, Failure *failure);

// The file as UTF-8 text without a byte-order mark, or NULL.
char *file_text(File file, Failure *failure);

// `path` as seen from `folder`, or from the working folder if that is NULL.
const char *file_absolute(Arena *arena, const char *folder, const char *path);

// Reads the file that `key` names. The key is rewritten as an absolute path, and the file's
// SHA-256 goes into the object `hashes` under that path.
bool file_read_named(Field object, const char *key, size_t limit, json_t *hashes, File *file);
