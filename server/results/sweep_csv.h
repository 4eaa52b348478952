// sweep.csv: the rows of a sweep, with a column for each dotted path that any of them has.
#pragma once

#include "json/value.h"

// Before the name of a result that a varied key has too.
#define RESULT_PREFIX "result."

typedef struct SweepCsv SweepCsv;

// Each row begins with `cell` and so many varied keys, which keep one column each.
SweepCsv *sweep_csv_open(Arena *arena, size_t varied, Failure *failure);

void sweep_csv_add(SweepCsv *csv, json_t *row);

bool sweep_csv_write(SweepCsv *csv, const char *folder, Failure *failure);
