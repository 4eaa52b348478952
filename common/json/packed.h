// The long rows of a matrix, kept as their text. jansson would take a node for each number, and
// most of a large problem's set-up to parse, copy and print them.
//
// A packed row is a string that starts with a zero byte, which no parsed string has. A matrix's
// first row is never packed. Fields unpack a row when they come to it, and value_print prints it as
// the list that it is.
#pragma once

#include <jansson.h>
#include <stdbool.h>

// As json_loads, for text with no comments.
json_t *packed_parse(const char *text, size_t flags, json_error_t *error);

bool packed_is_row(const json_t *value);

size_t packed_count(const json_t *row);
void packed_read(const json_t *row, double *numbers);

// A new list.
json_t *packed_unpack(const json_t *row);

// Replaces each packed row inside `value`.
void packed_unpack_all(json_t *value);

// Turns the packed rows in jansson's output back into lists.
void packed_mend_printed(char *text);
