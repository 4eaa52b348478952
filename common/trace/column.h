// A column of round trips that a person or a script wrote, alone or in a table.
#pragma once

#include "trace/heading.h"
#include "trace/probes.h"

typedef struct {
    const TraceRequest *request;
    Nanoseconds unit;                     // by the heading, or 0
    bool is_named;                        // it is a table's, where bare numbers are often seconds
    size_t bare, under_one, rises, falls; // counts of the numbers with no unit after them
    double last;
} TraceColumn;

bool column_take_heading(TraceColumn *column, const char *name, Failure *failure);

// "timeout", "lost" and the like.
bool column_says_lost(const char *cell);

// A number, perhaps with its unit, or a word for a lost probe. `decimal` is as for cell_number.
bool column_take(TraceColumn *column, const char *cell, char decimal, Nanoseconds *rtt,
                 Failure *failure);

// Refuses time stamps, and numbers that may be seconds.
bool column_check(const TraceColumn *column, Failure *failure);
