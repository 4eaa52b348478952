#include "formula/names.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define DIGITS "0123456789"

enum { LONGEST_NUMBER = 32 };

Name name_first(const char *text) {
    while (*text && !strchr(LETTERS, *text)) {
        const char *number = text;
        if (strchr(DIGITS ".", *text) && text_take_number(&number, &(double){0}))
            text = number;
        else
            text++;
    }
    return (Name){text, strspn(text, LETTERS DIGITS)};
}

Name name_after(Name name) {
    return name_first(name.at + name.length);
}

int parameters_find(const Parameters *parameters, Name name) {
    for (size_t i = 0; parameters && i < parameters->count; i++)
        if (strncasecmp(parameters->names[i], name.at, name.length) == 0 &&
            !parameters->names[i][name.length])
            return (int)i;
    return -1;
}

// NOLINTNEXTLINE(misc-no-recursion): it enters each parameter once
void parameters_use(Parameters *parameters, const char *text) {
    for (Name name = name_first(text); name.length; name = name_after(name)) {
        int index = parameters_find(parameters, name);
        if (index >= 0 && !parameters->is_used[index]) {
            parameters->is_used[index] = true;
            parameters_use(parameters, parameters->texts[index]);
        }
    }
}

// In brackets, with the fewest digits that read back exactly. Returns the end.
static char *put_number(char *at, double number) {
    for (int digits = DBL_DIG;; digits++) {
        int length = snprintf(at, LONGEST_NUMBER, "(%.*g)", digits, number);
        if (digits == DBL_DECIMAL_DIG || strtod(at + 1, NULL) == number)
            return at + length;
    }
}

const char *parameters_fill_in(Arena *arena, const Parameters *parameters, const char *text) {
    size_t count = 0;
    for (Name name = name_first(text); name.length; name = name_after(name))
        count += parameters_find(parameters, name) >= 0;
    if (!count)
        return NULL;
    char *filled = arena_new(arena, char, strlen(text) + count * LONGEST_NUMBER + 1), *end = filled;
    for (Name name = name_first(text); name.length; name = name_after(name)) {
        int index = parameters_find(parameters, name);
        if (index < 0)
            continue;
        end = put_number(mempcpy(end, text, (size_t)(name.at - text)), parameters->values[index]);
        text = name.at + name.length;
    }
    stpcpy(end, text);
    return filled;
}
