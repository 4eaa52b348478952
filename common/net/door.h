// A listener's UDP port, which has the number of its TCP port. The side that dialled knocks there,
// which opens its NAT and shows where to send. Each that was awaited then gets a socket of its own.
#pragma once

#include "net/datagram.h"

#include <sys/queue.h>
#include <uv.h>

typedef struct Visit {
    uint64_t session;
    int link; // the TCP socket, whose own address the datagrams must come from too
    void (*came)(void *owner, int fd); // gives a connected socket
    void *owner;
    bool is_awaited;
    LIST_ENTRY(Visit) others;
} Visit;

// Set `listener` to the TCP socket. The port is taken only once a visit is awaited.
typedef struct {
    int listener, fd;
    bool is_open;
    uv_poll_t poll;
    Decoder decoder;
    LIST_HEAD(, Visit) visits;
} Door;

// The visit must stay in place until it has come, or is cancelled.
bool door_await(Door *door, uv_loop_t *loop, Visit *visit, Failure *failure);
void door_cancel(Visit *visit);

void door_close(Door *door);
