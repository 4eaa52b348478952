// Ctrl-C for a command whose files are whole at every moment.
#pragma once

#include "base/arena.h"

// Until the arena is freed, SIGINT and SIGTERM print the advice and end the program at once with
// status 130. Call it before any other thread starts.
void interrupt_ends_program(Arena *arena, const char *advice);
