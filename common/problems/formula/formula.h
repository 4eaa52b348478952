// Users' formulas, on muParser. Variables come in families, such as x0, x1, ... and w0, w1, ...
#pragma once

#include "json/field.h"

enum { MAX_FORMULAS = 10000 }; // in a list, and variables in a family

// A list of families ends with a NULL prefix.
typedef struct {
    const char *prefix;
    size_t limit;   // how many variables it has, or may have
    size_t used;    // one more than the highest that a formula has named
    double *values; // where compiled formulas read them
    bool is_single; // it is one variable, whose name is the prefix
} Family;

typedef struct {
    const char **texts;
    size_t count;
    bool is_old_dialect; // see formula/dialect.h
} Formulas;

// A compiled formula. It belongs to one thread.
typedef struct FormulaParser *Formula;

// Checks one formula or a list of them, and raises each family's `used`.
// A refusal points to the place in the formula. The reader's parameters become numbers, in the
// document too.
Formulas formulas_read(Field field, Family *families);

// The value of a formula in the reader's parameters alone, as Reader.calculate gives it.
double formula_constant(Field field, const char *text, const char *const words[]);

// What the word, in any letter case, is in some formula, such as "a function". NULL if it is free.
const char *formula_meaning(const char *word);

// Compiles checked formulas to read each family's `values`. The arena owns them.
Formula *formulas_compile(Arena *arena, Formulas formulas, const Family *families);

double formula_value(Formula formula);

// The derivative by the variable that lives at `variable`, which is left as it was.
double formula_slope(Formula formula, double *variable);

// The same, but beside a jump or a corner it is the slope of one of the pieces.
double formula_piecewise_slope(Formula formula, double *variable);

// Writes up to `most` different indices of the family `prefix` that the text names after the
// `count` already in `indices`. Returns the new count, which is most + 1 if there are more.
size_t formula_variables(const char *text, const char *prefix, size_t *indices, size_t count,
                         size_t most);
