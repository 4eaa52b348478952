// The datagrams that go beside one link: plain, or under DTLS if the link has TLS.
#pragma once

#include "net/door.h"
#include "net/stream.h"

typedef struct Channel Channel;

// Events come from the libuv loop or from channel_receive. Any may close the channel.
typedef struct {
    void (*opened)(void *owner); // for the side that offered it: datagrams pass both ways
    void (*message)(void *owner, const Message *message);
    void (*emptied)(void *owner); // the loop has passed on all that had come
    void (*failed)(void *owner, const Failure *why);
} ChannelEvents;

typedef struct {
    uint64_t session;
    bool is_offered_here;
    const Stream *link; // it must outlive the channel's events
    int fd;             // a connected socket to take, or -1 to make one
    Door *door;         // where the peer will knock, or NULL if this side dialled
} ChannelPlan;

Channel *channel_open(uv_loop_t *loop, const ChannelPlan *plan, const ChannelEvents *events,
                      void *owner, Failure *failure);

// Ends the events; the loop frees the channel.
void channel_close(Channel *channel);

// At once, or never: what the socket has no room for is lost.
void channel_send(Channel *channel, const Message *message);

// Reads now, without waiting for the loop. True if any message came.
bool channel_receive(Channel *channel);

bool channel_is_open(const Channel *channel);

// False, with what the user can do about it, while the channel has not opened.
bool channel_check(const Channel *channel, Failure *failure);
