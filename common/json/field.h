// Reads checked values out of JSON that a person wrote. Each refusal names the key's dotted path
// and the remedy. The first refusal stands, and later reads return values that are in range, so a
// reader goes straight on and asks field_ok before it does real work.
//
// A reader that can calculate takes a formula for any number, or before a time's unit. Reading it
// leaves its value in the document.
#pragma once

#include "base/text.h"
#include "json/value.h"

typedef struct Reader Reader;

typedef struct {
    const Reader *reader;
    json_t *json; // NULL when the key is absent or null
    const char *path;
    json_t *parent;
    const char *key; // in the parent: the last part of the path
} Field;

struct Reader {
    Arena *arena;     // owns what is read
    Failure *failure; // its status is STATUS_DONE until something is refused

    // The finite value of a formula, or NaN and a refusal. `words` is NULL, or what else the field
    // may say. Both of these are NULL until scenario/parameters.h sets them.
    double (*calculate)(Field field, const char *formula, const char *const words[]);
    struct Parameters *parameters;
};

Field field_root(const Reader *reader, json_t *json);
Field field_get(Field object, const char *key);
Field field_at(Field array, size_t index);

// Writes `value` under the key, taking its reference, and returns that field.
Field field_put(Field object, const char *key, json_t *value);

// The key's field. If the key is absent, `fallback` is written there first, so that the document
// ends with every default filled in.
Field field_or(Field object, const char *key, json_t *fallback);

// Writes `value` where the field is, taking its reference. The field keeps what it had.
void field_replace(Field field, json_t *value);

bool field_ok(Field field);
PRINTF_LIKE(2) void field_refuse(Field field, const char *format, ...);

// Refuses with "is missing" or the value that was found, and asks for `wanted`.
void field_want(Field field, const char *wanted);

// Checks that the field is an object with only these keys, and mends their letter case.
bool field_keys(Field object, const char *const known[]);

// The number or the formula's value, which is not written back. NaN for anything else.
double field_peek(Field field);

// For a key that takes words or a number: the place of its text among `words`, or -1.
int field_word(Field field, const char *const words[]);

// These refuse a missing field. Ranges include their ends.
double field_number(Field field, double low, double high);
double field_real(Field field);
double field_positive(Field field);
int64_t field_integer(Field field, int64_t low, int64_t high);
bool field_flag(Field field);
const char *field_text(Field field);
int field_choice(Field field, const char *const names[]);
Nanoseconds field_duration(Field field, Nanoseconds low, Nanoseconds high);

// Checks that the field is two numbers, the lower first.
bool field_is_range(Field field);

// An array of `length` numbers, or one number that stands for each of them.
double *field_vector(Field field, size_t length);

// An array of `rows` arrays of `columns` numbers, row after row. NULL if it is refused.
double *field_table(Field field, size_t rows, size_t columns);
