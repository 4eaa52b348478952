#include "model/copies.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DIGITS = 6 };

bool evaluator_name_is_valid(const char *name) {
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || name[length] == '_' || name[length] == '-')
        length++;
    return !name[length] && isalpha((unsigned char)*name) && length <= LONGEST_EVALUATOR_NAME &&
           strcmp(name, "coordinator") != 0;
}

static bool take_copy(const char **at, size_t *copy) {
    size_t digits = strspn(*at, "0123456789");
    *copy = strtoul(*at, NULL, 10);
    *at += digits;
    return digits && digits <= MAX_DIGITS;
}

static bool read_range(const char *at, Copies *copies) {
    if (!take_copy(&at, &copies->first))
        return false;
    size_t last = copies->first;
    if (*at == '-' && (at++, !take_copy(&at, &last)))
        return false;
    copies->count = last + 1 - copies->first;
    return !*at && last >= copies->first;
}

bool copies_parse(Arena *arena, const char *text, size_t length, Copies *copies, Failure *failure) {
    char *name = arena_print(arena, "%.*s", (int)length, text), *dot = strchr(name, '.');
    if (dot)
        *dot = '\0';
    *copies = (Copies){.name = name};
    return (evaluator_name_is_valid(name) && (!dot || read_range(dot + 1, copies))) ||
           refuse(failure, "give an evaluator's name as in the scenario, such as phone, or some of "
                           "its copies from 0 on, such as phone.3 or phone.0-24");
}

const char *copies_text(Arena *arena, Copies copies, size_t total) {
    if (!copies.count || copies.count == total)
        return copies.name;
    return copies.count == 1 ? arena_print(arena, "%s.%zu", copies.name, copies.first)
                             : arena_print(arena, "%s.%zu-%zu", copies.name, copies.first,
                                           copies.first + copies.count - 1);
}
