// Reads step records as record_print wrote them, and as directly.
#pragma once

#include "results/record.h"
#include "results/roster.h"

typedef struct RecordReader RecordReader;

// The arena owns it.
RecordReader *record_reader_open(Arena *arena, Roster roster);

// All but the time and the parts of a round trip, with NaN for numbers that are absent. It lasts
// until the next call. NULL for any other line.
const StepRecord *record_read(RecordReader *reader, const char *line);

// Whether this is one of an evaluator's keys that is read, and so may hold a list.
bool record_reader_knows(RecordReader *reader, const char *key);
