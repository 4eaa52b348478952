// A user's program, run by /bin/sh, with its standard input and output on pipes.
#pragma once

#include "base/arena.h"
#include "base/numbers.h"

enum { PROCESS_DESCRIPTORS = 4 }; // that each one keeps open here

typedef struct Process Process;

// `variables` are NAME=VALUE, end with NULL, and go before this process's environment.
// The arena ends the program, and all that it started.
Process *process_start(Arena *arena, const char *command, const char *const variables[],
                       Failure *failure);

// Writes the request and reads a reply of exactly `reply_size` bytes, within `patience`.
// A failure says what the program did instead, and reads on from its name.
bool process_exchange(Process *process, const void *request, size_t request_size, void *reply,
                      size_t reply_size, Nanoseconds patience, Failure *failure);

// The same for a reply that is one line. *length is the room for it, and becomes its length. It is
// given up, as interrupted, once the descriptor `cancel` is readable; -1 is none.
bool process_ask_line(Process *process, const void *request, size_t request_size, char *line,
                      size_t *length, Nanoseconds patience, int cancel, Failure *failure);
