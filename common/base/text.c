#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 40 };

static const struct {
    const char *name;
    Nanoseconds length;
} UNITS[] = {
    {"s", SECOND},         {"ms", MILLISECOND},    {"us", MICROSECOND},   {"ns", 1},
    {"sec", SECOND},       {"secs", SECOND},       {"msec", MILLISECOND}, {"msecs", MILLISECOND},
    {"usec", MICROSECOND}, {"usecs", MICROSECOND}, {"µs", MICROSECOND},   {"μs", MICROSECOND},
    {"min", 60 * SECOND},  {"h", 3600 * SECOND},
};

int text_find(const char *word, const char *const names[]) {
    for (int i = 0; names[i]; i++)
        if (strcasecmp(word, names[i]) == 0)
            return i;
    return -1;
}

static size_t edit_distance(const char *word, const char *name) {
    size_t row[LONGEST_NAME + 1] = {0};
    size_t length = min_size(strlen(name), LONGEST_NAME);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; word[i] && i < LONGEST_NAME; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            bool differ = tolower((unsigned char)word[i]) != tolower((unsigned char)name[j - 1]);
            size_t best = min_size(diagonal + differ, min_size(row[j], row[j - 1]) + 1);
            diagonal = row[j];
            row[j] = best;
        }
    }
    return row[length];
}

const char *text_suggest(Arena *arena, const char *word, const char *const names[]) {
    const char *nearest = NULL, *all = "use one of:";
    size_t least = min_size(strlen(word), 3 + strlen(word) / 6);
    for (size_t i = 0; names[i]; i++) {
        all = arena_print(arena, "%s%s %s", all, i ? "," : "", names[i]);
        size_t distance = edit_distance(word, names[i]);
        if (distance < least) {
            least = distance;
            nearest = names[i];
        }
    }
    return nearest ? arena_print(arena, "did you mean \"%s\"?", nearest) : all;
}

const char *text_hex(Arena *arena, const unsigned char *bytes, size_t count) {
    char *hex = arena_new(arena, char, 2 * count + 1);
    for (size_t i = 0; i < 2 * count; i++)
        hex[i] = "0123456789abcdef"[i % 2 ? bytes[i / 2] & 15 : bytes[i / 2] >> 4];
    return hex;
}

char *text_trim(char *text) {
    while (isspace((unsigned char)*text))
        text++;
    for (size_t end = strlen(text); end && isspace((unsigned char)text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

size_t text_line_length(const char *text) {
    size_t length = strcspn(text, "\r\n");
    return length + (text[length] != '\0') + (text[length] == '\r' && text[length + 1] == '\n');
}

const char *text_for_shell(Arena *arena, const char *word) {
    const char *at = word;
    while (*at && (isalnum((unsigned char)*at) || strchr("%+,-./:=@_", *at)))
        at++;
    if (*word && !*at)
        return word;
    char *quoted = arena_new(arena, char, 4 * strlen(word) + 3), *end = quoted;
    *end++ = '\'';
    for (at = word; *at; at++)
        end = stpcpy(end, *at == '\'' ? "'\\''" : (char[]){*at, '\0'});
    *end = '\'';
    return quoted;
}

bool text_take_number(const char **cursor, double *number) {
    const char *start = *cursor + strspn(*cursor, " \t");
    char *end;
    *number = strtod(start, &end);
    if (end == start || strspn(start, "0123456789+-.eE") < (size_t)(end - start) ||
        !isfinite(*number))
        return false;
    *cursor = end;
    return true;
}

Nanoseconds text_unit(const char *text) {
    size_t length = strcspn(text, " \t");
    for (size_t i = 0; i < COUNT_OF(UNITS); i++)
        if (strlen(UNITS[i].name) == length && strncasecmp(text, UNITS[i].name, length) == 0)
            return UNITS[i].length;
    return 0;
}

bool text_take_duration(const char **cursor, Nanoseconds *duration) {
    const char *after = *cursor;
    double number;
    if (!text_take_number(&after, &number) || number < 0)
        return false;
    const char *unit = after + strspn(after, " \t");
    Nanoseconds scale = text_unit(unit);
    if ((!scale && number != 0) || number * (double)scale > 0x1p62)
        return false;
    *duration = llround(number * (double)scale);
    *cursor = scale ? unit + strcspn(unit, " \t") : after;
    return true;
}

const char *text_duration(Arena *arena, Nanoseconds duration) {
    size_t unit = 0;
    while (duration % UNITS[unit].length)
        unit++;
    return arena_print(arena, "%" PRId64 "%s", duration / UNITS[unit].length, UNITS[unit].name);
}
