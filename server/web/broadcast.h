// Server-sent events from one thread to any number of readers. The sender never waits for a reader:
// the last messages are kept, a new reader starts at the oldest, and one that falls behind skips.
#pragma once

#include "json/value.h"

typedef struct Broadcast Broadcast;
typedef struct Listening Listening;

// The arena owns it.
Broadcast *broadcast_open(Arena *arena, size_t messages_kept);

void broadcast_send(Broadcast *broadcast, const json_t *message);

// Lets the readers come to their end, and gives them a moment to do so.
void broadcast_end(Broadcast *broadcast);

bool broadcast_has_readers(Broadcast *broadcast);

Listening *broadcast_join(Broadcast *broadcast);

// Waits for the next bytes of the stream. 0 at its end.
size_t broadcast_read(Listening *listening, char *buffer, size_t capacity);

void broadcast_leave(Listening *listening);
