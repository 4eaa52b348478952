#pragma once

#include "model/problem.h"

// Reads a `problem` object of any type. NULL if it is refused.
const Problem *problem_read(Field field, const Site *site);
