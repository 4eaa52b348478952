// Cells of CSV files.
#pragma once

#include "results/lines.h"

// The shortest form that reads back exactly. A number that is not finite is an empty cell.
void csv_print_number(FILE *stream, double number);

// A whole line.
void csv_print_numbers(FILE *stream, const double *numbers, size_t count);

// Quoted, and behind an apostrophe if a spreadsheet would take it for a formula.
void csv_print_text(FILE *stream, const char *text);

// Reads back a heading and lines of numbers, a line at a time.
typedef struct {
    Lines *lines;
    size_t width;
    const char **names;
    double *cells; // of the last line read; NaN where one is empty
} CsvReader;

// The arena owns it.
CsvReader *csv_reader_open(Arena *arena, const char *folder, const char *name, Failure *failure);

// Where each line's value in this column will be. It is always NaN if there is no such column.
const double *csv_reader_cell(const CsvReader *reader, const char *name);

// False at the end, with STATUS_DONE.
bool csv_reader_next(CsvReader *reader, Failure *failure);
