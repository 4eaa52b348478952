// The names in a formula's text, and the scenario's parameters that they may stand for.
#pragma once

#include "json/field.h"

typedef struct {
    const char *at;
    size_t length;
} Name;

// The first name from `text` on, or one of length 0. The e of 1e5 is no name.
Name name_first(const char *text);
Name name_after(Name name);

// Like other keys, parameters are known in any letter case.
typedef struct Parameters {
    size_t count;
    const char **names; // they end with NULL
    const char **texts; // each one's formula, or "" for a number
    double *values;
    bool *is_used; // by another key of the scenario, at first hand or through other parameters

    // The values of formulas: those that this reading worked out, and those that it was given.
    json_t *worked_out;
    const json_t *given;
} Parameters;

// The name's place among `parameters`, which may be NULL, or -1.
int parameters_find(const Parameters *parameters, Name name);

// Marks the parameters that the formula depends on as used.
void parameters_use(Parameters *parameters, const char *text);

// The formula with each parameter's value in place of its name, or NULL if it names none.
const char *parameters_fill_in(Arena *arena, const Parameters *parameters, const char *text);
