// Reads a result file a line at a time, and refuses a line far longer than any that lagloop writes.
#pragma once

#include "base/arena.h"

#include <stdio.h>

typedef struct {
    const char *path;
    size_t number; // of the last line read
    FILE *stream;
    char *text;
    size_t capacity;
} Lines;

// The arena owns it. `remedy` is for a file that cannot be opened.
Lines *lines_open(Arena *arena, const char *folder, const char *name, const char *remedy,
                  Failure *failure);

// The next line that is not blank, with its line break, valid until the next call. At the end it is
// NULL with STATUS_DONE.
char *lines_next(Lines *lines, Failure *failure);

// Refuses the last line read, for this fault.
bool lines_refuse(const Lines *lines, const char *fault, Failure *failure);
