// A numeric key of a scenario, and the range in which it is searched.
#pragma once

#include "json/value.h"

// As a user gives it. Durations are in seconds.
typedef struct {
    const char *name;
    double lo, hi;
    bool is_duration;
} KeyRange;

// From "KEY=LO:HI". `option` is what a refusal calls it.
bool key_range_read(Arena *arena, const char *option, const char *text, KeyRange *range,
                    Failure *failure);

typedef struct {
    KeyRange range;
    const char *option;
    const char *path; // of the number in the document
    bool is_whole;
    double least, most; // the range, less an end that the key can only come close to
    double own;         // the scenario's value, or NaN if it has no number there
} Key;

// Both ends have one sign, so that steps can be ratios.
bool key_can_be_logarithmic(const Key *key);

// The value at a place from 0 to 1, rounded so that it prints in a few digits and reads back.
double key_value_at(const Key *key, double place, bool is_logarithmic);
double key_place_of(const Key *key, double value, bool is_logarithmic);

// For values that are out of the range too.
double key_round(const Key *key, double value);

// The end that the user gave, if the value stands for it; otherwise the value.
double key_as_given(const Key *key, double value);

// As a scenario takes it, and as results have it. Both are new references.
json_t *key_setting_json(const Key *key, double value);
json_t *key_result_json(const Key *key, double value);

// As --set takes it.
const char *key_text(Arena *arena, const Key *key, double value);
