// Building a checkpoint's message, and bringing an older one up to date. The arena owns it.
#pragma once

#include "model/scenario.h"

#include <checkpoint.pb-c.h>

// NULL if it has none of that owner and name. The search starts at *place, and leaves it at what it
// found, so that sections are quick to find in the order they were written.
Lagloop__Section *checkpoint_find_section(const Lagloop__Checkpoint *message, const char *owner,
                                          const char *name, size_t *place);

// These point to the names that they are given. Use them only on lists that they began.
Lagloop__Section *checkpoint_add_section(Arena *arena, Lagloop__Checkpoint *message,
                                         const char *owner, const char *name, bool is_diagnostic);
Lagloop__Array *checkpoint_add_array(Arena *arena, Lagloop__Section *section, const char *name);

// Sorts the arrays of format 1 into sections. False if they are not those of this scenario.
bool checkpoint_migrate(Arena *arena, Lagloop__Checkpoint *message, const Scenario *scenario);
