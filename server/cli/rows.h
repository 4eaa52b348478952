// What all summaries are made of: rows, and the values in a result's JSON.
#pragma once

#include "json/value.h"

void show_json(const json_t *result);

// An indented line under a label.
PRINTF_LIKE(2) void show_row(const char *label, const char *format, ...);

double show_number(const json_t *result, const char *key);
const char *show_text(const json_t *result, const char *key);

// Why the key is null.
const char *show_reason(const json_t *result, const char *key);

// For a table: so many digits, with `plus` before a positive number, or "-" if it is unknown.
const char *show_figure(Arena *arena, const char *plus, int digits, double number);

// "41 us", "160 ms" or "4 s"
const char *show_seconds(Arena *arena, double seconds);

// Of many evaluators, a summary shows the first few and the last. This is false for name `index`
// of `count` if it is left out, and prints a row that says so in place of the first of those.
bool show_has_room(size_t index, size_t count);

// Its components, or the first of them.
const char *show_point(Arena *arena, const json_t *point);

// Adds the `index`th of `count` names to a list. Names come from files, so they are made printable.
const char *show_listed(Arena *arena, const char *list, const char *name, size_t index,
                        size_t count);
