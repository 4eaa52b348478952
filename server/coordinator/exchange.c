#include "coordinator/exchange.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { REQUEST_NUMBERS = 8192 };

static int64_t unanswered(const Peer *peer) {
    return progress_unanswered(peer->run->progress, peer->index);
}

static Ledger *ledger_of(const Peer *peer) {
    return &peer->run->progress->ledgers[peer->index];
}

// An evaluator with slack and little to do would only take a core from the others by polling, and
// so would any among many.
static bool gains_by_polling(const Peer *peer) {
    const Scenario *scenario = peer->run->scenario;
    int64_t slack = peer->plan->delay.hi;
    if (scenario->evaluator_count > max_size(LINKS_WORTH_POLLING, machine_cores()))
        return false;
    if ((size_t)slack / 2 * scenario->problem->dimension >= NUMBERS_WORTH_A_WRITE)
        return true;
    FOR_EACH_GROUP(i, scenario)
        if (scenario->evaluators[i].delay.hi < slack)
            return false;
    return true;
}

static const Witness *witness_to_recall(const Peer *peer) {
    const Witness *witness = &ledger_of(peer)->witness;
    return witness->is_taken && !peer->run->telemetry ? witness : NULL;
}

static Lagloop__Recall recall_of(const Witness *witness) {
    Lagloop__Recall recall = LAGLOOP__RECALL__INIT;
    recall.request = witness->k;
    recall.n_theta = witness->dimension;
    recall.theta = witness->theta;
    recall.n_state = (size_t)witness->state_size;
    recall.state = witness->state;
    return recall;
}

bool exchange_recalls_alike(const Peer *peer, const Lagloop__Ready *ready) {
    const Witness *witness = witness_to_recall(peer);
    const Lagloop__Replies *again = ready ? ready->recalled : NULL;
    if (!witness || !again)
        return true;
    return again->n_y == witness->dimension && witness_agrees(witness->y, again->y, again->n_y) &&
           witness_agrees(&witness->loss, again->n_loss ? again->loss : &(double){NAN}, 1);
}

void exchange_send_setup(Peer *peer) {
    const Scenario *scenario = peer->run->scenario;
    Lagloop__Setup setup = LAGLOOP__SETUP__INIT;
    setup.role = (char *)peer->plan->model.name;
    setup.copy = (uint32_t)peer->plan->model.copy;
    setup.count = (uint32_t)peer->plan->model.count;
    setup.stream = peer->plan->model.stream;
    setup.seed = scenario->seed;
    setup.dimension = scenario->problem->dimension;
    setup.assignment = peer->run->assignments[peer->index];
    setup.first_request = delay_first_request(&peer->plan->delay);
    setup.next_request = peer->unsent = unanswered(peer);
    setup.n_state = (size_t)ledger_of(peer)->snapshot_size;
    setup.state = ledger_of(peer)->snapshot;
    setup.silence_ns = peer->child ? 0 : (uint64_t)scenario->timeout / 3;
    setup.unpaced = !scenario->tick && gains_by_polling(peer);
    Lagloop__Recall recall = recall_of(&ledger_of(peer)->witness);
    setup.recall = witness_to_recall(peer) ? &recall : NULL;
    link_send(peer->link, MESSAGE(SETUP, setup, &setup));
    link_flush(peer->link);
}

int64_t exchange_pending(const Peer *peer) {
    const Run *run = peer->run;
    if (!peer->is_ready || !run->telemetry)
        return 0;
    int64_t last_used = run->scenario->steps - 1 - peer->plan->delay.lo;
    return max_i64(0, min_i64(run->progress->iterate.n, last_used) + 1 - peer->unsent);
}

int64_t exchange_message_capacity(const Peer *peer) {
    return (int64_t)max_size(REQUEST_NUMBERS / peer->run->progress->iterate.dimension, 1);
}

// Theta's history is the queue of unsent requests, so a slow link holds no more than its backlog.
static void send_some(Peer *peer, Nanoseconds now) {
    const Iterate *iterate = &peer->run->progress->iterate;
    const Ring *history = &iterate->theta;
    int64_t age = iterate->n - peer->unsent;
    int64_t count = min_i64(exchange_pending(peer), ring_unbroken(history, age));
    count = min_i64(count, exchange_message_capacity(peer));
    Lagloop__Requests requests = LAGLOOP__REQUESTS__INIT;
    requests.first = peer->unsent;
    requests.n_theta = (size_t)count * history->width;
    requests.theta = ring_back(history, age);
    link_lend(peer->link, MESSAGE(REQUESTS, requests, &requests));
    for (Trips trips = ledger_of(peer)->trips; count; count--)
        trips.sent[peer->unsent++ & trips.mask] = now;
}

void exchange_send_requests(Peer *peer) {
    while (exchange_pending(peer) && link_backlog(peer->link) < LINK_BACKLOG) {
        Nanoseconds now = run_now(peer->run);
        while (exchange_pending(peer) && link_backlog(peer->link) < LINK_BACKLOG)
            send_some(peer, now);
        link_flush(peer->link);
        peer->has_sent = true;
    }
}

double *exchange_place_replies(const Peer *peer, size_t size) {
    if (!exchange_is_awaited(peer))
        return NULL;
    const Iterate *iterate = &peer->run->progress->iterate;
    const Ring *ring = &iterate->terms[peer->index].replies;
    int64_t k = unanswered(peer);
    int64_t room = min_i64(peer->unsent - k, ring_unbroken(ring, iterate->n - k));
    return size <= (size_t)room * ring->width * sizeof(double)
               ? iterate_reply(iterate, peer->index, k)
               : NULL;
}

static void store_replies(const Peer *peer, const double *y, int64_t count) {
    const Iterate *iterate = &peer->run->progress->iterate;
    const Ring *ring = &iterate->terms[peer->index].replies;
    int64_t age = iterate->n - unanswered(peer);
    size_t all = (size_t)count * ring->width;
    size_t front = min_size(all, (size_t)ring_unbroken(ring, age) * ring->width);
    if (y == ring_back(ring, age))
        return;
    memcpy(ring_back(ring, age), y, front * sizeof *y);
    memcpy(ring->values, y + front, (all - front) * sizeof *y);
}

// The first of the message, since the snapshot from before it is at hand.
static void take_witness(const Peer *peer, const Lagloop__Replies *replies) {
    const Iterate *iterate = &peer->run->progress->iterate;
    Ledger *ledger = ledger_of(peer);
    Witness *witness = &ledger->witness;
    size_t bytes = witness->dimension * sizeof(double);
    witness->is_taken = true;
    witness->k = replies->first;
    witness->loss = replies->n_loss ? *replies->loss : NAN;
    witness->state_size = ledger->snapshot_size;
    memcpy(witness->theta, ring_back(&iterate->theta, iterate->n - replies->first), bytes);
    memcpy(witness->y, replies->y, bytes);
    memcpy(witness->state, ledger->snapshot, (size_t)ledger->snapshot_size * sizeof(double));
}

bool exchange_take_replies(Peer *peer, const Lagloop__Replies *replies, Failure *failure) {
    if (!replies || !exchange_is_awaited(peer))
        return fail(failure, "replied to no request");
    Iterate *iterate = &peer->run->progress->iterate;
    int64_t k = unanswered(peer);
    Ledger *ledger = ledger_of(peer);
    size_t p = iterate->dimension, count = replies->n_y / p;
    if (replies->first != k || !count || replies->n_y % p || (int64_t)count > peer->unsent - k)
        return fail(failure,
                    "sent %zu numbers from request %" PRId64 " on, where %zu for each request from "
                    "%" PRId64 " on were due",
                    replies->n_y, replies->first, p, k);
    if ((int64_t)replies->n_state > ledger->snapshot_capacity)
        return fail(failure, "sent a snapshot of %zu numbers, over the limit of %" PRId64,
                    replies->n_state, ledger->snapshot_capacity);

    if (peer->run->scenario->problem->type->runs_program)
        take_witness(peer, replies);
    // Before the replies, in case the decoder gave it the replies' place.
    ledger->snapshot_size = (int64_t)replies->n_state;
    if (replies->n_state)
        memcpy(ledger->snapshot, replies->state, replies->n_state * sizeof(double));
    Losses *losses = &peer->run->progress->losses;
    for (size_t j = 0; losses->evaluator_count && j < count; j++)
        losses_report(losses, peer->index, k + (int64_t)j,
                      &(double){j < replies->n_loss ? replies->loss[j] : NAN});
    store_replies(peer, replies->y, (int64_t)count);
    progress_take_arrivals(peer->run->progress, peer->index, count, run_now(peer->run),
                           (Nanoseconds)((replies->compute_ns & LARGEST_KEPT) / count));
    return true;
}

bool exchange_is_awaited(const Peer *peer) {
    return peer->is_ready && peer->unsent > unanswered(peer);
}
