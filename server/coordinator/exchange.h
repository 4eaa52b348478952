// The messages that carry a run over one link: set-up, requests and replies.
#pragma once

#include "coordinator/run.h"

// With fewer, a write costs more than what it carries.
enum { NUMBERS_WORTH_A_WRITE = 4096 };

// With more to wait for, one wait for them all costs less than polling each.
enum { LINKS_WORTH_POLLING = 2 };

// Sets the evaluator up to go on from its first unanswered request.
void exchange_send_setup(Peer *peer);

// Refuses an evaluator that knows no gaps between requests, if the run has them.
bool exchange_check_gaps(const Peer *peer, Failure *failure);

// How many requests are ready to go out.
int64_t exchange_pending(const Peer *peer);

// Sends them, as far as the link takes them.
void exchange_send_requests(Peer *peer);

// Sends the newest request again if a loop that waits for datagrams is due to. Returns when it next
// will, or NEVER.
Nanoseconds exchange_repeat(Peer *peer, Nanoseconds now);

// Where to decode the next reply if it has `size` bytes, or NULL. Until it is taken, nothing reads
// that place.
double *exchange_place_replies(const Peer *peer, size_t size);

bool exchange_take_replies(Peer *peer, const Lagloop__Replies *replies, Failure *failure);

// Whether a request on this link is unanswered.
bool exchange_is_awaited(const Peer *peer);

// The most requests that go into one message.
int64_t exchange_message_capacity(const Peer *peer);

// Before a run goes on, Setup asks for a stored reply again. False if Ready brought another.
bool exchange_recalls_alike(const Peer *peer, const Lagloop__Ready *ready);
