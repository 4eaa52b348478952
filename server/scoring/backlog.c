#include "scoring/backlog.h"

#include <string.h>

enum { MOST_SNAPSHOTS = 128, MOST_BYTES = 64 << 20 };

Backlog backlog_open(Arena *arena, size_t dimension) {
    size_t capacity =
        max_size(1, min_size(MOST_SNAPSHOTS, MOST_BYTES / sizeof(double) / dimension));
    Backlog backlog = {arena_new(arena, Snapshot, capacity), 0, capacity, dimension};
    for (size_t i = 0; i < capacity; i++)
        backlog.items[i].theta = arena_doubles(arena, dimension);
    return backlog;
}

static Snapshot remove_at(Backlog *backlog, size_t i) {
    Snapshot removed = backlog->items[i];
    memmove(backlog->items + i, backlog->items + i + 1, (--backlog->count - i) * sizeof removed);
    backlog->items[backlog->count] = removed;
    return removed;
}

// The first stays, unless it is alone.
static size_t most_crowded(const Backlog *backlog, int64_t next) {
    size_t found = 0;
    int64_t least = INT64_MAX;
    for (size_t i = backlog->count - 1; i > 0; next = backlog->items[i--].n)
        if (next - backlog->items[i - 1].n < least) {
            least = next - backlog->items[i - 1].n;
            found = i;
        }
    return found;
}

bool backlog_add(Backlog *backlog, Snapshot snapshot) {
    bool has_room = backlog->count < backlog->capacity;
    if (!has_room)
        remove_at(backlog, most_crowded(backlog, snapshot.n));
    Snapshot *last = &backlog->items[backlog->count++];
    snapshot.theta = memcpy(last->theta, snapshot.theta, backlog->dimension * sizeof(double));
    *last = snapshot;
    return has_room;
}

void backlog_take(Backlog *backlog, Snapshot *spare) {
    Snapshot oldest = remove_at(backlog, 0);
    backlog->items[backlog->count] = *spare;
    *spare = oldest;
}
