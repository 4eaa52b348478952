// How people name an evaluator and its copies: "phone", "phone.3" and "phone.0-24".
#pragma once

#include "base/arena.h"

enum { LONGEST_EVALUATOR_NAME = 32 };

typedef struct {
    const char *name;
    size_t first, count; // a count of 0 picks none out: the name stood alone
} Copies;

// Names go into keys, commands, columns and messages as they are.
bool evaluator_name_is_valid(const char *name);

// Reads the first `length` characters of `text`.
bool copies_parse(Arena *arena, const char *text, size_t length, Copies *copies, Failure *failure);

// Some of the `total` that have this name. If they are all, that is the name alone.
const char *copies_text(Arena *arena, Copies copies, size_t total);
