// An evaluator's `weight`: a formula in `delay`, by which each reply is multiplied when it is used.
#pragma once

#include "json/field.h"

// The checked formula, or NULL if the field is absent.
const char *weight_read(Field field);

// The weights of the delays from lo to hi, where NULL is a weight of 1.
double *weight_table(Arena *arena, const char *weight, int64_t lo, int64_t hi);

// Refuses a weight that is not finite at some delay from lo to hi.
bool weight_check(const char *weight, int64_t lo, int64_t hi, Failure *failure);
