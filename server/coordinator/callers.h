// Evaluators that dial in: which copy each becomes, or why it is turned away.
#pragma once

#include "coordinator/run.h"

// Listens for every peer that is awaited.
bool callers_listen(Run *run, const char *address, Failure *failure);
