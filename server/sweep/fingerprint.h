// Tells whether a sweep's program still computes what it did for the stored cells.
#pragma once

#include "sweep/cell.h"

// Asks the program for a few replies, and compares them with those in the folder, or stores them.
// Does nothing in a sweep with no program.
bool fingerprint_check(const Cells *cells, Failure *failure);
