// weights.csv: a fitted theta by column name, in the data file's own units.
#pragma once

#include "model/problem.h"

#define WEIGHTS_FILE "weights.csv"

// Writes nothing for a problem that has no such table.
bool weights_write(const char *folder, const Problem *problem, const double *theta,
                   Failure *failure);
