// The fields of a line of ping, such as "ttl=64" or "時間 =12.3ミリ秒". Translations change their
// names and units, and keep their order.
#pragma once

#include "base/numbers.h"

#include <stdbool.h>

enum { MAX_PING_FIELDS = 8, LONGEST_PING_NAME = 31 };

typedef struct {
    char name[LONGEST_PING_NAME + 1]; // the word before the sign
    double value;                     // "<1" is a half
    const char *after;                // what follows the number and any spaces
} PingField;

typedef struct {
    PingField fields[MAX_PING_FIELDS];
    size_t count;
} PingFields;

PingFields ping_fields_of(const char *line);

// The first field whose name has `part` in it, in any letter case, or NULL.
const PingField *ping_field_named(const PingFields *fields, const char *part);

// The unit that follows a time, or 0 if no word does. Any word that is not known is some
// language's for milliseconds, which is all that ping writes.
Nanoseconds ping_unit(const char *after);

// Whether the text is one word, and could be "ms" in some language.
bool ping_is_unit(const char *text);
