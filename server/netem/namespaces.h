// Two new network namespaces with no name. Only descriptors hold them, so they and all that is in
// them vanish with this process, however it ends.
#pragma once

#include "base/arena.h"

typedef enum { SIDE_COORDINATOR, SIDE_EVALUATOR, SIDES } LinkEnd;

// What a command on one side calls the other side's namespace.
#define OTHER_NAMESPACE "/proc/self/fd/3"

typedef struct {
    int user; // the user namespace that owns them: a new one, unless this process has privilege
    int nets[SIDES];
    int sockets[SIDES]; // an unconnected socket in each; set one to -1 to take it
} Namespaces;

// The type is SOCK_STREAM or SOCK_DGRAM.
bool namespaces_open(Namespaces *namespaces, int socket_type, Failure *failure);
void namespaces_close(Namespaces *namespaces);

// Runs one of iproute2's programs on that side. `command` is cut at blanks, and meets no shell.
// Returns what it printed, or NULL with its first line as the failure.
char *namespaces_run(Arena *arena, const Namespaces *namespaces, LinkEnd side, const char *command,
                     Failure *failure);
