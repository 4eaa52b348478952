// Ctrl-C, SIGTERM and a hang-up, all alike. Unless one of these calls says otherwise, they end the
// program as they end any.
#pragma once

#include "base/arena.h"

// For a command whose files are whole at every moment. Until the arena is freed, an interruption
// prints the advice and ends the program at once with status 130.
void interrupt_ends_program(Arena *arena, const char *advice);

// Until the arena is freed, an interruption is only noted, for the caller to end its files. It
// stays noted, and further ones are ignored. Returns a descriptor that is readable from then on,
// and must not be read or closed, or -1 on failure.
int interrupt_hold(Arena *arena, Failure *failure);

// False, with STATUS_INTERRUPTED, once one is noted.
bool interrupt_check(Failure *failure);
