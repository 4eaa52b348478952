#pragma once

#include "model/problem.h"

// Reads a `problem` object of any type. NULL if it is refused.
Problem *problem_read(Field field, const Site *site);

// The name of the type whose evaluators may have this key of the problem's, or NULL.
const char *problem_type_with_own_key(const char *key);
