// Words that people type: names with slips in them, and durations.
#pragma once

#include "base/arena.h"
#include "base/numbers.h"

// A list of names that ends with NULL.
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    const char **items;
    size_t count;
} TextList;

// The place of `word` among `names` in any letter case, or -1.
int text_find(const char *word, const char *const names[]);

// "did you mean \"alpha\"?" when a name is near `word`, and otherwise "use one of: a, b, c".
const char *text_suggest(Arena *arena, const char *word, const char *const names[]);

// Two hexadecimal digits a byte.
const char *text_hex(Arena *arena, const unsigned char *bytes, size_t count);

// Cuts white space off both ends, in place.
char *text_trim(char *text);

// Of the first line, with its LF, CRLF or CR.
size_t text_line_length(const char *text);

// The word as a shell would need it typed: quoted, unless that changes nothing.
const char *text_for_shell(Arena *arena, const char *word);

// Reads a decimal number at *cursor and moves past it. Hexadecimal, inf and nan are not numbers.
bool text_take_number(const char **cursor, double *number);

// The length of the unit of time that is the first word of `text`, or 0.
Nanoseconds text_unit(const char *text);

// Reads "250us", "1.5 ms", "30s" or "0" at *cursor and moves past it.
bool text_take_duration(const char **cursor, Nanoseconds *duration);

// The shortest exact form, such as "250us".
const char *text_duration(Arena *arena, Nanoseconds duration);
