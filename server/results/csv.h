// Cells of CSV files.
#pragma once

#include <stdio.h>

// The shortest form that reads back exactly. A number that is not finite is an empty cell.
void csv_print_number(FILE *stream, double number);

// A whole line.
void csv_print_numbers(FILE *stream, const double *numbers, size_t count);

// Quoted, and behind an apostrophe if a spreadsheet would take it for a formula.
void csv_print_text(FILE *stream, const char *text);
