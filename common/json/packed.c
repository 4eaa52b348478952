#include "json/packed.h"

#include "base/arena.h"
#include "base/decimal.h"

#include <stdlib.h>
#include <string.h>

enum { SHORTEST_ROW = 256 }; // in bytes
// Within these, a number is finite and jansson reads it as decimal_take does.
enum { MAX_WHOLE_DIGITS = 18, MAX_DECIMALS = 40, MAX_EXPONENT_DIGITS = 2 };

static bool is_space(char c) {
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static const char *skip_spaces(const char *at) {
    while (is_space(*at))
        at++;
    return at;
}

// NULL unless there are from 1 to `most`.
static const char *skip_digits(const char *first, ptrdiff_t most) {
    const char *at = first;
    while ((unsigned)(*at - '0') < 10)
        at++;
    return at > first && at - first <= most ? at : NULL;
}

// NULL for anything else, and for -0, which to jansson is a whole number with no sign.
static const char *skip_number(const char *text) {
    const char *first = text + (*text == '-');
    const char *at = skip_digits(first, *first == '0' ? 1 : MAX_WHOLE_DIGITS);
    if (at && *at == '.')
        at = skip_digits(at + 1, MAX_DECIMALS);
    if (at && (*at == 'e' || *at == 'E'))
        at = skip_digits(at + 1 + (at[1] == '-' || at[1] == '+'), MAX_EXPONENT_DIGITS);
    return *text == '-' && *first == '0' && at == first + 1 ? NULL : at;
}

// Packs the list that opens at *text and moves past it, if it is long and has only numbers.
static json_t *pack_row(const char **text, char *scratch) {
    const char *at = *text;
    char *end = scratch;
    *end++ = '\0';
    do {
        *end++ = *at;
        at = skip_spaces(at + 1);
        const char *after = skip_number(at);
        if (!after)
            return NULL;
        while (at < after)
            *end++ = *at++;
        at = skip_spaces(at);
    } while (*at == ',');
    if (*at != ']' || end - scratch < SHORTEST_ROW)
        return NULL;
    *end++ = ']';
    *text = at + 1;
    return json_stringn_nocheck(scratch, (size_t)(end - scratch));
}

static const char *skip_string(const char *quote) {
    const char *at = quote + 1;
    while (*at && *at != '"')
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return at + (*at == '"');
}

// Whether the text up to `end` closes a list, and then has a comma.
static bool follows_list(const char *text, const char *end) {
    for (const char *wanted = ",]"; *wanted; wanted++) {
        while (end > text && is_space(end[-1]))
            end--;
        if (end == text || *--end != *wanted)
            return false;
    }
    return true;
}

// Copies the text with [] for each packed row. `rows` gets the row, or null, for every list in
// turn.
static void take_out_rows(const char *text, char *rest, json_t *rows) {
    const char *at = text;
    while (*at) {
        bool may_pack = *at == '[' && follows_list(text, at);
        json_t *row = may_pack ? pack_row(&at, rest) : NULL;
        if (row || *at == '[')
            json_array_append_new(rows, row ? row : json_null());
        if (row) {
            rest = stpcpy(rest, "[]");
            continue;
        }
        const char *next = *at == '"' ? skip_string(at) : at + 1 + strcspn(at + 1, "\"[");
        rest = mempcpy(rest, at, (size_t)(next - at));
        at = next;
    }
    *rest = '\0';
}

// Returns the row that `value` stands for, or NULL. Objects keep the order of the text.
// NOLINTNEXTLINE(misc-no-recursion): jansson limits the depth
static json_t *put_back_rows(json_t *value, const json_t *rows, size_t *met) {
    json_t *own = json_is_array(value) ? json_array_get(rows, (*met)++) : NULL, *item;
    size_t i;
    json_array_foreach(value, i, item) {
        json_t *row = put_back_rows(item, rows, met);
        if (row)
            json_array_set(value, i, row);
    }
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        put_back_rows(json_object_iter_value(at), rows, met);
    return packed_is_row(own) ? own : NULL;
}

json_t *packed_parse(const char *text, size_t flags, json_error_t *error) {
    char *rest = memory_resize(NULL, strlen(text) + 2, 1);
    json_t *rows = json_array();
    take_out_rows(text, rest, rows);
    json_t *value = json_loads(rest, flags | JSON_REJECT_DUPLICATES, error);
    put_back_rows(value, rows, &(size_t){0});
    json_decref(rows);
    free(rest);
    // The text itself gives an error its line and column, and may have the duplicates that would
    // upset the count of lists.
    return value ? value : json_loads(text, flags, error);
}

bool packed_is_row(const json_t *value) {
    return json_string_length(value) && !*json_string_value(value);
}

static const char *text_of(const json_t *row) {
    return json_string_value(row) + 1;
}

size_t packed_count(const json_t *row) {
    const char *text = text_of(row);
    size_t count = 1, length = json_string_length(row) - 1;
    for (size_t i = 0; i < length; i++)
        count += text[i] == ',';
    return count;
}

void packed_read(const json_t *row, double *numbers) {
    for (const char *at = text_of(row); *at != ']';)
        at = decimal_take(at + 1, '.', numbers++);
}

json_t *packed_unpack(const json_t *row) {
    return json_loads(text_of(row), 0, NULL);
}

// NOLINTNEXTLINE(misc-no-recursion): jansson limits the depth
void packed_unpack_all(json_t *value) {
    json_t *item;
    size_t i;
    json_array_foreach(value, i, item) {
        if (packed_is_row(item))
            json_array_set_new(value, i, packed_unpack(item));
        else
            packed_unpack_all(item);
    }
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        packed_unpack_all(json_object_iter_value(at));
}

void packed_mend_printed(char *text) {
    static const char OPENING[] = "\"\\u0000";
    char *end = strstr(text, OPENING);
    for (const char *at = end; at && *at;) {
        const char *row = at + strlen(OPENING), *rest = strchr(row, '"') + 1;
        at = strstr(rest, OPENING);
        size_t row_length = (size_t)(rest - 1 - row);
        size_t rest_length = at ? (size_t)(at - rest) : strlen(rest) + 1;
        memmove(end, row, row_length);
        memmove(end + row_length, rest, rest_length);
        end += row_length + rest_length;
    }
}
