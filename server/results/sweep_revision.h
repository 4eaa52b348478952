// Keeps rows whose figures mean different things out of one table.
#pragma once

#include "json/value.h"

// Raise it when a release gives a cell other figures, or another verdict, than the last one did.
enum { RESULTS_REVISION = 2 };

// That of a stored plan's rows.
json_int_t sweep_revision(const json_t *plan);

// Moves all that the sweep of `stored` wrote into the subfolder revision-N, where it is still a
// whole sweep, and then stores `plan`. Shards may call it at once, and a crash only leaves the rest
// to the next call. Returns the subfolder, or NULL.
const char *sweep_set_aside(Arena *arena, const char *folder, const json_t *stored,
                            const json_t *plan, Failure *failure);
