// Text cut into records of cells by libcsv, each with its line number.
#pragma once

#include "data/reading.h"

typedef struct {
    char delimiter;    // ' ' stands for any run of spaces and tabs
    bool has_quotes;   // whether " encloses cells
    size_t first_line; // the number of the line that the reading is at
} Dialect;

// Cells are trimmed. Records whose cells are all empty are passed over.
typedef struct {
    char **cells;
    size_t count, line;
} Record;

// The record lasts for the call. A refusal gets the line number put before it.
typedef bool RecordTaker(void *taker, const Record *record, Failure *failure);

// Reads the text to its end.
bool records_read(Reading *reading, Dialect dialect, RecordTaker *take, void *taker,
                  Failure *failure);

typedef struct {
    Record *records;
    size_t count;
} Sample;

// Copies the first `most` records of the current piece, or those before the first that is broken.
Sample records_sample(Arena *arena, const Reading *reading, Dialect dialect, size_t most);
