// Messages over one TCP connection, under libuv. A link greets its peer, starts TLS if there is a
// key, and only then reports that it is open. It may then gain a channel for datagrams.
#pragma once

#include "base/machine.h"
#include "net/door.h"
#include "net/handshake.h"

#include <uv.h>

// Past this many unsent bytes, a sender should hold back what it has.
enum { LINK_BACKLOG = 1 << 18 };

enum { MAX_LINKS = 4000 }; // of one process, and so the evaluators in a run

typedef struct Link Link;

// Events come from the libuv loop or from link_receive, never from sending or closing.
typedef struct {
    void (*opened)(void *owner, Link *link);
    void (*message)(void *owner, Link *link, const Message *message);
    void (*drained)(void *owner, Link *link); // optional: a backlog, or the answers, went out
    // The link is gone. The status is STATUS_BAD_INPUT if trying again cannot help.
    void (*lost)(void *owner, Link *link, const Failure *why);
    // Optional: where to decode a message's first long field, which spares a copy. NULL declines.
    void *(*place)(void *owner, size_t size);
    void (*datagrams_opened)(void *owner, Link *link); // after link_offer_datagrams
} LinkEvents;

// Takes the socket, which may still be connecting. The side that dialled is the TLS client.
Link *link_open(uv_loop_t *loop, int fd, const Identity *identity, bool dialled,
                const LinkEvents *events, void *owner);

void link_hand_over(Link *link, const LinkEvents *events, void *owner);

const char *link_peer_role(const Link *link);
Claim link_peer_claim(const Link *link);
const char *link_peer_address(const Link *link);

// Queues the message. Nothing is sure to go out before link_flush.
void link_send(Link *link, const Message *message);
// The same with no copy of a long last field, which must stay in place until the peer has had it.
void link_lend(Link *link, const Message *message);
void link_flush(Link *link);
size_t link_backlog(const Link *link);

// A write has failed, so nothing more will reach the peer. Reading will tell why.
bool link_is_broken(const Link *link);

// Reads now, without waiting for the loop. True if any bytes came.
bool link_receive(Link *link);

// For a side that only answers: stops reading whenever there is a backlog, and flushes after each
// read. Answers to messages that came together then leave together, and bunches do not splinter.
void link_only_answer(Link *link);

// Where the link's datagrams will go, unless this side dialled: through a listener's door, or a
// connected socket, which the link takes.
void link_use_door(Link *link, Door *door);
void link_use_socket(Link *link, int fd);

// For the coordinator. An evaluator's link takes the offer by itself.
bool link_offer_datagrams(Link *link, Failure *failure);

// False, with the reason, from the offer until datagrams have passed both ways.
bool link_check_datagrams(const Link *link, Failure *failure);

// Whether the message that the owner is being given came as a datagram.
bool link_is_in_datagram(const Link *link);

// As a datagram once the link has them, and until then as link_send does.
void link_post(Link *link, const Message *message);

// Each ends the events; the loop frees the link. link_say_goodbye lets the peer read it first.
// `why` is NULL if nothing went wrong.
void link_close(Link *link);
void link_say_goodbye(Link *link, const Failure *why, bool dial_again);
