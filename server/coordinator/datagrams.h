// A ledger's rules over UDP, where nobody reports a loss. A request stays in the outbox until its
// replies have come, in any order, or until it is twice the delay's bound old.
#pragma once

#include "coordinator/ledger.h"

// Writes off the requests that are too old, as a new step begins.
void datagrams_forget(Ledger *ledger);

// The request on the link that is owed reply k, or NULL for a duplicate or one that is too old.
Errand *datagrams_find(const Ledger *ledger, int64_t k);

// Takes that reply, unless the injected link loses it. The errand may be gone afterwards.
void datagrams_deliver(Ledger *ledger, Errand *errand, const Delivery *delivery);

// The evaluator says that so many requests on this link have reached it and will get no reply.
void datagrams_note_skipped(Ledger *ledger, uint64_t total);

// When a loop that waits sends the newest request again, or NEVER.
Nanoseconds datagrams_repeat_at(const Ledger *ledger);

// Notes that it does, and returns that request.
const Errand *datagrams_repeat(Ledger *ledger, Nanoseconds now);

// With those that are pending or overdue as it stands.
ReplyCounts datagrams_counts(const Ledger *ledger);
