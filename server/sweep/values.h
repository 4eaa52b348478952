// The VALUES of --vary KEY=VALUES: items between commas, each a value as --set takes it,
// FROM:TO[:STEP] or log:FROM:TO:COUNT.
#pragma once

#include "json/value.h"

typedef struct {
    bool is_whole;  // the key takes whole numbers, so a logarithmic range is rounded
    json_t *values; // gets the values; if NULL they are only counted
    double count;   // of values, before rounding merges any
    bool has_words; // a listed value is not a number, so it may name a file
} ValueList;

// LO:HI, as numbers, percentages or durations. Durations come out in seconds.
bool values_read_span(Arena *arena, const char *text, double ends[2], bool *is_duration,
                      Failure *failure);

bool values_read(Arena *arena, const char *text, ValueList *list, Failure *failure);
