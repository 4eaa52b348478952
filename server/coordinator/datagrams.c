#include "coordinator/datagrams.h"

#include <stdlib.h>

static Request *request_of(const Ledger *ledger, const Errand *errand) {
    size_t place = ledger_find(ledger, errand->k);
    return place < ledger->queue->count ? queue_request(ledger->queue, place) : NULL;
}

// Only the newest request ever goes out again, and only while it has no reply.
static bool may_repeat(const Ledger *ledger, const Errand *errand) {
    const RequestQueue *queue = ledger->queue;
    const Request *newest = queue->count ? queue_request(queue, queue->count - 1) : NULL;
    return newest && newest->k == errand->k && newest->arrival == NEVER;
}

static void remove_errand(Ledger *ledger, const Errand *errand) {
    vectors_release(ledger->vectors, errand->theta);
    outbox_remove(&ledger->outbox, (size_t)(errand - ledger->outbox.errands), 1);
}

// Those that the evaluator skipped are known only by their number. Returns how many are left.
static int64_t count_skipped(ReplyCounts *counts, int64_t *unplaced, int64_t owed) {
    int64_t skipped = min_i64(owed, *unplaced);
    *unplaced -= skipped;
    counts->skipped += skipped;
    return owed - skipped;
}

// No injected law took these, so each counts as a reply that the real link kept for the whole
// bound.
void datagrams_forget(Ledger *ledger) {
    const Outbox *outbox = &ledger->outbox;
    ReplyCounts *counts = &ledger->queue->counts;
    int64_t hi = ledger->queue->rule.hi;
    while (outbox->on_link && outbox->errands->k < ledger->scheduler->n - 2 * hi) {
        int64_t missing = outbox->errands->owed;
        counts->lost += count_skipped(counts, &ledger->unplaced_skips, missing);
        ledger->replies += (double)missing;
        ledger->real_time += (double)missing * (double)hi * (double)ledger->scheduler->tick;
        remove_errand(ledger, outbox->errands);
    }
}

static int compare(const void *k, const void *errand) {
    int64_t a = *(const int64_t *)k, b = ((const Errand *)errand)->k;
    return (a > b) - (a < b);
}

Errand *datagrams_find(const Ledger *ledger, int64_t k) {
    const Outbox *outbox = &ledger->outbox;
    Errand *errand = outbox->on_link
                         ? bsearch(&k, outbox->errands, outbox->on_link, sizeof *errand, compare)
                         : NULL;
    return errand && errand->owed ? errand : NULL;
}

void datagrams_deliver(Ledger *ledger, Errand *errand, const Delivery *delivery) {
    Request *request = request_of(ledger, errand);
    ledger->longest_away = max_i64(ledger->longest_away, delivery->now - errand->went);
    ledger->last_answered = max_i64(ledger->last_answered, errand->went);
    if ((!request || request->arrival == NEVER) && !ledger_take_one(ledger, errand, delivery)) {
        ledger->queue->counts.lost++;
        if (request)
            request->is_gone = errand->owed == 1;
    }
    errand->replies++;
    if (!--errand->owed && !may_repeat(ledger, errand))
        remove_errand(ledger, errand);
}

void datagrams_note_skipped(Ledger *ledger, uint64_t total) {
    int64_t most = ledger->queue->counts.sent, known = ledger->skips_on_link;
    ledger->skips_on_link = max_i64(known, total < (uint64_t)most ? (int64_t)total : most);
    ledger->unplaced_skips = min_i64(ledger->unplaced_skips + ledger->skips_on_link - known, most);
}

// A reply that is known to be lost is asked for when the virtual clock would.
Nanoseconds datagrams_repeat_at(const Ledger *ledger) {
    const Scheduler *scheduler = ledger->scheduler;
    const RequestQueue *queue = ledger->queue;
    const Outbox *outbox = &ledger->outbox;
    const Errand *newest = outbox->on_link ? &outbox->errands[outbox->on_link - 1] : NULL;
    if (!newest || !may_repeat(ledger, newest))
        return NEVER;
    Nanoseconds again = scheduler_repeat_at(scheduler, queue);
    if (newest->owed)
        again = max_i64(again, newest->went + queue->rule.hi * scheduler->tick);
    return again < queue_needed_at(queue, scheduler->n) ? again : NEVER;
}

// While a reply is owed, the next to come may be that one, so its round trip keeps its start.
const Errand *datagrams_repeat(Ledger *ledger, Nanoseconds now) {
    Errand *errand = &ledger->outbox.errands[ledger->outbox.on_link - 1];
    queue_repeat(ledger->queue, now);
    request_of(ledger, errand)->is_gone = false;
    if (!errand->owed++) {
        errand->queue = max_i64(errand->sent + errand->queue + errand->compute - now, 0);
        errand->compute = 0;
        errand->sent = errand->went = now;
    }
    errand->again = now;
    return errand;
}

// A reply is overdue once a later one has come, and it has been away for longer than any other.
ReplyCounts datagrams_counts(const Ledger *ledger) {
    const RequestQueue *queue = ledger->queue;
    const Outbox *outbox = &ledger->outbox;
    ReplyCounts counts = queue->counts;
    int64_t unplaced = ledger->unplaced_skips;
    for (size_t place = queue->closed; place < queue->count; place++)
        counts.pending += queue_request(queue, place)->arrival != NEVER;
    counts.pending += (int64_t)(outbox->count - outbox->on_link);
    for (size_t j = 0; j < outbox->on_link; j++) {
        const Errand *errand = &outbox->errands[j];
        Nanoseconds went = max_i64(errand->went, errand->again);
        bool is_overdue = went < ledger->last_answered &&
                          ledger->scheduler->stepped - went > ledger->longest_away;
        *(is_overdue ? &counts.lost : &counts.pending) +=
            count_skipped(&counts, &unplaced, errand->owed);
    }
    return counts;
}
