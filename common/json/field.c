#include "json/field.h"

#include "json/packed.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static Field child(Field parent, json_t *json, const char *name) {
    // Not arena_print: a sweep reads a scenario for each cell, and printf would be most of that.
    char *path = arena_new(parent.reader->arena, char, strlen(parent.path) + strlen(name) + 2);
    char *key = stpcpy(stpcpy(path, parent.path), *parent.path ? "." : "");
    stpcpy(key, name);
    return (Field){parent.reader, json_is_null(json) ? NULL : json, path, parent.json, key};
}

Field field_root(const Reader *reader, json_t *json) {
    reader->failure->status = STATUS_DONE;
    return (Field){.reader = reader, .json = json, .path = ""};
}

Field field_get(Field object, const char *key) {
    return child(object, json_object_get(object.json, key), key);
}

Field field_at(Field array, size_t index) {
    if (packed_is_row(json_array_get(array.json, index)))
        json_array_set_new(array.json, index, packed_unpack(json_array_get(array.json, index)));
    return child(array, json_array_get(array.json, index),
                 arena_print(array.reader->arena, "%zu", index));
}

Field field_put(Field object, const char *key, json_t *value) {
    json_object_set_new(object.json, key, value);
    return field_get(object, key);
}

Field field_or(Field object, const char *key, json_t *fallback) {
    Field field = field_get(object, key);
    if (!field.json)
        return field_put(object, key, fallback);
    json_decref(fallback);
    return field;
}

void field_replace(Field field, json_t *value) {
    value_owned(field.reader->arena, json_incref(field.json));
    if (json_is_array(field.parent))
        json_array_set_new(field.parent, strtoul(field.key, NULL, 10), value);
    else
        json_object_set_new(field.parent, field.key, value);
}

bool field_ok(Field field) {
    return field.reader->failure->status == STATUS_DONE;
}

void field_refuse(Field field, const char *format, ...) {
    if (!field_ok(field))
        return;
    char message[sizeof field.reader->failure->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    refuse(field.reader->failure, "%s%s%s", field.path, *field.path ? ": " : "", message);
}

void field_want(Field field, const char *wanted) {
    enum { SHOWN = 60 };
    if (!field_ok(field))
        return;
    if (!field.json) {
        field_refuse(field, "is missing: give %s", wanted);
        return;
    }
    char found[SHOWN + 1] = {0};
    size_t length = json_dumpb(field.json, found, SHOWN, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    field_refuse(field, "%s%s does not fit here: give %s", found, length > SHOWN ? "..." : "",
                 wanted);
}

bool field_keys(Field object, const char *const known[]) {
    if (!json_is_object(object.json))
        field_want(object,
                   arena_print(object.reader->arena, "an object, such as {\"%s\": ...}", known[0]));
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(object.json, next, key, value) {
        if (!field_ok(object))
            break;
        int index = text_find(key, known);
        if (index < 0) {
            field_refuse(field_get(object, key), "unknown key: %s",
                         text_suggest(object.reader->arena, key, known));
        } else if (strcmp(key, known[index]) != 0) {
            if (json_object_get(object.json, known[index]))
                field_refuse(field_get(object, key), "repeats \"%s\": keep one", known[index]);
            json_object_set(object.json, known[index], value);
            json_object_del(object.json, key);
        }
    }
    return field_ok(object);
}

static bool is_formula(Field field) {
    return field.reader->calculate && json_string_length(field.json) && field_ok(field);
}

double field_peek(Field field) {
    return is_formula(field) ? field.reader->calculate(field, json_string_value(field.json), NULL)
                             : value_to_number(field.json);
}

int field_word(Field field, const char *const words[]) {
    int index = json_is_string(field.json) ? text_find(json_string_value(field.json), words) : -1;
    if (index < 0 && is_formula(field))
        field.reader->calculate(field, json_string_value(field.json), words);
    return index;
}

// As field_want, but it also tells what a formula came to.
static void want_number(Field field, double found, const char *wanted) {
    if (is_formula(field))
        field_refuse(field, "\"%.60s\" comes to %.15g: give %s", json_string_value(field.json),
                     found, wanted);
    field_want(field, wanted);
}

double field_number(Field field, double low, double high) {
    double number = field_peek(field);
    if (number >= low && number <= high) {
        if (is_formula(field))
            field_replace(field, json_real(number));
        return number;
    }
    Arena *arena = field.reader->arena;
    want_number(field, number,
                high < DBL_MAX   ? arena_print(arena, "a number from %g to %g", low, high)
                : low == DBL_MIN ? "a number above 0"
                : low > -DBL_MAX ? arena_print(arena, "a number, %g or more", low)
                                 : "a number");
    return fmin(fmax(0, low), high);
}

double field_real(Field field) {
    return field_number(field, -DBL_MAX, DBL_MAX);
}

double field_positive(Field field) {
    return field_number(field, DBL_MIN, DBL_MAX);
}

// A formula may miss a whole number by rounding, as 0.1 * 3 * 10 does.
static double mend_rounding(double number) {
    return fabs(number - round(number)) <= 1e-9 + 4 * DBL_EPSILON * fabs(number) ? round(number)
                                                                                 : number;
}

int64_t field_integer(Field field, int64_t low, int64_t high) {
    double number = is_formula(field) ? mend_rounding(field_peek(field)) : field_peek(field);
    if (number >= (double)low && number <= (double)high && number == floor(number)) {
        if (is_formula(field))
            field_replace(field, json_integer((json_int_t)number));
        return (int64_t)number;
    }
    bool needs_rounding = is_formula(field) && number != floor(number);
    want_number(field, number,
                arena_print(field.reader->arena, "a whole number from %" PRId64 " to %" PRId64 "%s",
                            low, high, needs_rounding ? ", as rint(...) would" : ""));
    return low;
}

bool field_flag(Field field) {
    if (!json_is_boolean(field.json))
        field_want(field, "true or false");
    return json_is_true(field.json);
}

const char *field_text(Field field) {
    if (json_is_string(field.json))
        return json_string_value(field.json);
    field_want(field, "text in quotes");
    return "";
}

int field_choice(Field field, const char *const names[]) {
    const char *word = json_is_string(field.json) ? json_string_value(field.json) : "";
    int index = text_find(word, names);
    if (index >= 0)
        return index;
    const char *remedy = text_suggest(field.reader->arena, word, names);
    if (*word)
        field_refuse(field, "\"%.60s\" is not known: %s", word, remedy);
    else
        field_refuse(field, "%s: %s", field.json ? "is not a name" : "is missing", remedy);
    return 0;
}

// "2*rtt ms" with its formula worked out, or "" if the text has no such form.
static const char *calculate_duration(Field field) {
    Arena *arena = field.reader->arena;
    char *text = text_trim(arena_print(arena, "%s", json_string_value(field.json)));
    size_t length = strlen(text);
    while (length && !strchr(" )", text[length - 1]))
        length--;
    if (!length || !text_unit(text + length))
        return "";
    double count =
        field.reader->calculate(field, arena_print(arena, "%.*s", (int)length, text), NULL);
    return arena_print(arena, "%.17g%s", count, text + length);
}

static bool is_duration(const char *text, Nanoseconds *duration) {
    return text_take_duration(&text, duration) && !text[strspn(text, " ")];
}

Nanoseconds field_duration(Field field, Nanoseconds low, Nanoseconds high) {
    const char *text = json_is_string(field.json)         ? json_string_value(field.json)
                       : value_to_number(field.json) == 0 ? "0"
                                                          : "";
    Nanoseconds duration;
    bool has_formula = is_formula(field) && !is_duration(text, &duration);
    if (is_duration(has_formula ? calculate_duration(field) : text, &duration) && duration >= low &&
        duration <= high) {
        if (has_formula)
            field_replace(field, json_string(text_duration(field.reader->arena, duration)));
        return duration;
    }
    Arena *arena = field.reader->arena;
    field_want(field, arena_print(arena, "a time with its unit, such as \"10ms\", from %s to %s",
                                  text_duration(arena, low), text_duration(arena, high)));
    return low;
}

// A formula stays, for the caller to read as the kind of number that it needs.
static double peek_real(Field field) {
    return is_formula(field) ? field_peek(field) : field_real(field);
}

bool field_is_range(Field field) {
    if (json_array_size(field.json) != 2 ||
        peek_real(field_at(field, 0)) > peek_real(field_at(field, 1)))
        field_want(field, "[low, high], the lower first");
    return field_ok(field);
}

// Builds an element's path only to refuse it, since arrays can be long.
static void read_numbers(Field array, size_t length, double *numbers) {
    for (size_t i = 0; i < length && field_ok(array); i++) {
        numbers[i] = value_to_number(json_array_get(array.json, i));
        if (isnan(numbers[i]))
            numbers[i] = field_real(field_at(array, i));
    }
}

double *field_vector(Field field, size_t length) {
    double *vector = arena_doubles(field.reader->arena, length);
    if (!isnan(field_peek(field))) {
        double each = field_real(field);
        for (size_t i = 0; i < length; i++)
            vector[i] = each;
    } else if (json_array_size(field.json) == length) {
        read_numbers(field, length, vector);
    } else {
        field_want(field, arena_print(field.reader->arena, "one number, or a list of %zu", length));
    }
    return vector;
}

static size_t count_in_row(const json_t *row) {
    return packed_is_row(row) ? packed_count(row) : json_array_size(row);
}

double *field_table(Field field, size_t rows, size_t columns) {
    Arena *arena = field.reader->arena;
    if (!rows || json_array_size(field.json) != rows)
        field_want(field,
                   rows ? arena_print(arena, "a %zu x %zu matrix, as a list of rows", rows, columns)
                        : "a matrix, as a list of rows");
    for (size_t i = 0; i < rows && field_ok(field); i++)
        if (!columns || count_in_row(json_array_get(field.json, i)) != columns)
            field_want(field_at(field, i), arena_print(arena, "a row of %zu numbers", columns));
    if (!field_ok(field))
        return NULL;
    double *table = arena_doubles(arena, rows * columns);
    for (size_t i = 0; i < rows; i++)
        if (packed_is_row(json_array_get(field.json, i)))
            packed_read(json_array_get(field.json, i), table + i * columns);
        else
            read_numbers(field_at(field, i), columns, table + i * columns);
    return field_ok(field) ? table : NULL;
}
