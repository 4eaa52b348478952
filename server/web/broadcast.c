#include "web/broadcast.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// Only a write shows that a browser has gone, so silence is filled with comments.
static const char COMMENT[] = ":\n\n";

struct Broadcast {
    pthread_mutex_t lock; // guards the rest
    pthread_cond_t changed;
    char **messages; // at their number % kept
    size_t kept, sent, readers;
    bool has_ended;
};

struct Listening {
    Broadcast *broadcast;
    size_t next;   // message
    char *message; // a copy of the one being read
    size_t offset;
};

static void release(void *resource) {
    Broadcast *broadcast = resource;
    for (size_t i = 0; i < broadcast->kept; i++)
        free(broadcast->messages[i]);
}

Broadcast *broadcast_open(Arena *arena, size_t messages_kept) {
    Broadcast *broadcast = arena_new(arena, Broadcast, 1);
    *broadcast = (Broadcast){.lock = PTHREAD_MUTEX_INITIALIZER,
                             .changed = PTHREAD_COND_INITIALIZER,
                             .messages = arena_new(arena, char *, messages_kept),
                             .kept = messages_kept};
    arena_defer(arena, release, broadcast);
    return broadcast;
}

static void replace(char **text, const char *by) {
    size_t size = strlen(by) + 1;
    *text = memcpy(memory_resize(*text, size, 1), by, size);
}

void broadcast_send(Broadcast *broadcast, const json_t *message) {
    Arena arena = {0};
    const char *text = arena_print(&arena, "data: %s\n\n", value_print(&arena, message));
    pthread_mutex_lock(&broadcast->lock);
    replace(&broadcast->messages[broadcast->sent++ % broadcast->kept], text);
    pthread_cond_broadcast(&broadcast->changed);
    pthread_mutex_unlock(&broadcast->lock);
    arena_free(&arena);
}

static struct timespec in_a_second(void) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    time.tv_sec++;
    return time;
}

static bool await_change(Broadcast *broadcast, const struct timespec *deadline) {
    return pthread_cond_timedwait(&broadcast->changed, &broadcast->lock, deadline) == 0;
}

void broadcast_end(Broadcast *broadcast) {
    struct timespec deadline = in_a_second();
    pthread_mutex_lock(&broadcast->lock);
    broadcast->has_ended = true;
    pthread_cond_broadcast(&broadcast->changed);
    while (broadcast->readers && await_change(broadcast, &deadline))
        continue;
    pthread_mutex_unlock(&broadcast->lock);
}

bool broadcast_has_readers(Broadcast *broadcast) {
    pthread_mutex_lock(&broadcast->lock);
    bool has_readers = broadcast->readers;
    pthread_mutex_unlock(&broadcast->lock);
    return has_readers;
}

Listening *broadcast_join(Broadcast *broadcast) {
    Listening *listening = memory_resize(NULL, 1, sizeof *listening);
    *listening = (Listening){.broadcast = broadcast};
    replace(&listening->message, COMMENT);
    pthread_mutex_lock(&broadcast->lock);
    broadcast->readers++;
    pthread_mutex_unlock(&broadcast->lock);
    return listening;
}

static void take_next(Listening *listening) {
    Broadcast *broadcast = listening->broadcast;
    struct timespec deadline = in_a_second();
    pthread_mutex_lock(&broadcast->lock);
    while (listening->next == broadcast->sent && !broadcast->has_ended &&
           await_change(broadcast, &deadline))
        continue;
    if (broadcast->sent - listening->next > broadcast->kept)
        listening->next = broadcast->sent - broadcast->kept;
    if (listening->next < broadcast->sent)
        replace(&listening->message, broadcast->messages[listening->next++ % broadcast->kept]);
    else
        replace(&listening->message, broadcast->has_ended ? "" : COMMENT);
    pthread_mutex_unlock(&broadcast->lock);
    listening->offset = 0;
}

size_t broadcast_read(Listening *listening, char *buffer, size_t capacity) {
    if (!listening->message[listening->offset])
        take_next(listening);
    size_t size = strnlen(listening->message + listening->offset, capacity);
    memcpy(buffer, listening->message + listening->offset, size);
    listening->offset += size;
    return size;
}

void broadcast_leave(Listening *listening) {
    Broadcast *broadcast = listening->broadcast;
    pthread_mutex_lock(&broadcast->lock);
    broadcast->readers--;
    pthread_cond_broadcast(&broadcast->changed);
    pthread_mutex_unlock(&broadcast->lock);
    free(listening->message);
    free(listening);
}
