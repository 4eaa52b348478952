#include "tune/key.h"

#include "base/text.h"
#include "sweep/values.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DIGITS = 6, MOST_DIGITS = 17 };

bool key_range_read(Arena *arena, const char *option, const char *text, KeyRange *range,
                    Failure *failure) {
    const char *sign = strchr(text, '=');
    if (!sign)
        return refuse(failure, "%s %.200s: write KEY=LO:HI, as in alpha=0.01:0.1", option, text);
    char *name = text_trim(arena_print(arena, "%.*s", (int)(sign - text), text));
    double ends[2];
    if (!values_read_span(arena, sign + 1, ends, &range->is_duration, failure))
        return failure_wrap(failure, "%s %.200s", option, text);
    range->name = json_string_value(value_owned(arena, value_text(name)));
    range->lo = ends[0];
    range->hi = ends[1];
    return true;
}

bool key_can_be_logarithmic(const Key *key) {
    return !key->is_whole && (key->least > 0 || key->most < 0);
}

// A range that is narrow for its size needs more digits, and 0 is where rounding would leave dust.
double key_round(const Key *key, double value) {
    double width = key->most - key->least;
    if (key->is_whole)
        return round(value) + 0.0;
    if (!key_can_be_logarithmic(key) && fabs(value) < 1e-12 * width)
        return 0;
    double digits = fmin(DIGITS + fmax(0, floor(log10(fabs(value) / width))), MOST_DIGITS);
    char format[8], text[40];
    snprintf(format, sizeof format, "%%.%dg", (int)digits);
    strfromd(text, sizeof text, format, value);
    value = strtod(text, NULL);
    return key->range.is_duration ? round(value * SECOND) / SECOND : value;
}

double key_value_at(const Key *key, double place, bool is_logarithmic) {
    if (place <= 0 || place >= 1)
        return place <= 0 ? key->least : key->most;
    double pad = key->is_whole ? 0.5 : 0; // so that each whole number has an equal share
    double value = is_logarithmic && key_can_be_logarithmic(key)
                       ? key->least * exp(place * (log(fabs(key->most)) - log(fabs(key->least))))
                       : (1 - place) * (key->least - pad) + place * (key->most + pad);
    return fmin(fmax(key_round(key, value), key->least), key->most);
}

double key_place_of(const Key *key, double value, bool is_logarithmic) {
    double pad = key->is_whole ? 0.5 : 0, from = log(fabs(key->least));
    double place = is_logarithmic && key_can_be_logarithmic(key)
                       ? (log(fabs(value)) - from) / (log(fabs(key->most)) - from)
                       : (value - key->least + pad) / (key->most - key->least + 2 * pad);
    return fmin(fmax(place, 0), 1);
}

double key_as_given(const Key *key, double value) {
    if (key->is_whole)
        return value;
    return value == key->least ? key->range.lo : value == key->most ? key->range.hi : value;
}

json_t *key_result_json(const Key *key, double value) {
    return key->is_whole && isfinite(value) ? json_integer((json_int_t)value) : value_number(value);
}

json_t *key_setting_json(const Key *key, double value) {
    if (!key->range.is_duration)
        return key_result_json(key, value);
    Arena arena = {0};
    json_t *setting = json_string(key_text(&arena, key, value));
    arena_free(&arena);
    return setting;
}

const char *key_text(Arena *arena, const Key *key, double value) {
    if (!key->range.is_duration)
        return arena_print(arena, "%.15g", value);
    return arena_print(arena, fabs(value) < 1 ? "%.15gms" : "%.15gs",
                       fabs(value) < 1 ? round(value * SECOND) / MILLISECOND : value);
}
