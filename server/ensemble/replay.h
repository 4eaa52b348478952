// Recomputes a run from the delays in its telemetry, with no network, and compares the bits.
#pragma once

#include "json/value.h"

// {identical, steps, records, theta}, and `first_difference` if there is one. The arena owns it.
// NULL if the run cannot be recomputed.
json_t *replay_run(Arena *arena, const char *folder, const char *program, Failure *failure);
