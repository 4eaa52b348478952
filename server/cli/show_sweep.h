// A sweep's summary for a person.
#pragma once

#include "sweep/survey.h"

// The best cell and the counts, then a table of one key or a map of two if the survey has glances.
void show_sweep(Arena *arena, const Grid *grid, const Survey *survey);
