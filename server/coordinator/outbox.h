// The requests that one copy has yet to answer, oldest first. One that the rule has given up stays
// here while it is on the link, since its reply may still come.
#pragma once

#include "base/numbers.h"

#include <stdbool.h>

typedef struct {
    int64_t k;
    Nanoseconds sent, went;     // when it was made, and when it went onto the link
    Nanoseconds queue, compute; // as injected
    double *theta;
    // Over UDP:
    int64_t owed, replies; // one is owed for each time that it went out, until it comes
    Nanoseconds again;     // when it last went out again, or 0
} Errand;

// Start one as all zeros, and free `room` at the end.
typedef struct {
    Errand *room, *errands;
    size_t capacity, count;
    size_t on_link;    // so many at the front have gone out
    bool has_deferred; // the last may not go yet
} Outbox;

Errand *outbox_push(Outbox *outbox);

// Takes `count` out, from this place on.
void outbox_remove(Outbox *outbox, size_t place, size_t count);

// How many may go out now.
static inline size_t outbox_pending(const Outbox *outbox) {
    return outbox->count - outbox->on_link - outbox->has_deferred;
}
