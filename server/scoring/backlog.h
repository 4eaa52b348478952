// The thetas that wait to be scored, oldest first, in bounded memory.
#pragma once

#include "base/arena.h"
#include "base/numbers.h"

typedef struct {
    int64_t n;
    Nanoseconds time;    // when it was made, on the loop's clock
    Nanoseconds offered; // and on the machine's
    double *theta;
} Snapshot;

typedef struct {
    Snapshot *items; // those past `count` only lend their memory
    size_t count, capacity, dimension;
} Backlog;

Backlog backlog_open(Arena *arena, size_t dimension);

// Copies theta. If it is full, the one nearest to its neighbours gives way, so that the rest stay
// spread over the run: then it is false.
bool backlog_add(Backlog *backlog, Snapshot snapshot);

// Trades the oldest for `spare`, whose memory it keeps.
void backlog_take(Backlog *backlog, Snapshot *spare);
