#include "coordinator/exchange.h"

#include "scenario/read.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { REQUEST_NUMBERS = 8192 };

static Feed *feed_of(const Peer *peer) {
    return &peer->run->progress->schedule.feeds[peer->index];
}

static Ledger *ledger_of(const Peer *peer) {
    return &peer->run->progress->ledgers[peer->index];
}

// An evaluator with slack and little to do would only take a core from the others by polling.
static bool gains_by_polling(const Peer *peer) {
    const Schedule *schedule = &peer->run->progress->schedule;
    if ((size_t)feed_of(peer)->hi / 2 * peer->run->scenario->problem->dimension >=
        NUMBERS_WORTH_A_WRITE)
        return true;
    for (size_t i = 0; i < schedule->feed_count; i++)
        if (schedule->feeds[i].hi < feed_of(peer)->hi)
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
    if (!*peer->run->assignments)
        scenario_assign(peer->run->arena, scenario, peer->run->assignments);
    Lagloop__Setup setup = LAGLOOP__SETUP__INIT;
    setup.role = (char *)peer->plan->model.name;
    setup.copy = (uint32_t)peer->plan->model.copy;
    setup.count = (uint32_t)peer->plan->model.count;
    setup.stream = peer->plan->model.stream;
    setup.seed = scenario->seed;
    setup.dimension = scenario->problem->dimension;
    setup.assignment = peer->run->assignments[peer->index];
    setup.first_request = feed_of(peer)->first;
    setup.next_request = peer->unsent = feed_of(peer)->unanswered;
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
    int64_t last_used = run->scenario->steps - 1 - feed_of(peer)->lo;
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
    for (; count; count--)
        ledger_of(peer)->trips.sent[peer->unsent++ & feed_of(peer)->mask] = now;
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

// Stamps the next reply with the time from which it counts as arrived.
static Trip record_arrival(Peer *peer, Nanoseconds now, Nanoseconds compute) {
    Ledger *ledger = ledger_of(peer);
    const Feed *feed = feed_of(peer);
    Trips trips = ledger->trips;
    int64_t slot = feed->unanswered & feed->mask;
    Nanoseconds sent = trips.sent[slot], added;
    injector_draw(&ledger->injector, feed->unanswered, &sent, &added);
    Nanoseconds arrival =
        *schedule_answer(&peer->run->progress->schedule, peer->index, &now, &added);
    trips.injected[slot] = arrival - now;
    trips.compute[slot] = min_i64(compute, now - sent);
    trips.rtt[slot] = arrival - sent;
    return trips_at(trips, slot);
}

static void count_trips(Ledger *ledger, const Trip *trip, int64_t times) {
    histogram_add(&ledger->times[TIME_RTT], trip->rtt, times);
    histogram_add(&ledger->times[TIME_NETWORK], trip_network(trip), times);
    histogram_add(&ledger->times[TIME_COMPUTE], trip->compute, times);
    histogram_add(&ledger->times[TIME_INJECTED], trip->injected, times);
}

// Replies that travelled together have the same times, and are counted together.
static void record_arrivals(Peer *peer, size_t count, Nanoseconds compute) {
    Nanoseconds now = run_now(peer->run);
    Trip first = record_arrival(peer, now, compute);
    int64_t alike = 1;
    for (size_t j = 1; j < count; j++, alike++) {
        Trip trip = record_arrival(peer, now, compute);
        if (trip.sent != first.sent || trip.injected != first.injected) {
            count_trips(ledger_of(peer), &first, alike);
            first = trip;
            alike = 0;
        }
    }
    count_trips(ledger_of(peer), &first, alike);
}

double *exchange_place_replies(const Peer *peer, size_t size) {
    if (!exchange_is_awaited(peer))
        return NULL;
    const Iterate *iterate = &peer->run->progress->iterate;
    const Ring *ring = &iterate->terms[peer->index].replies;
    int64_t k = feed_of(peer)->unanswered;
    int64_t room = min_i64(peer->unsent - k, ring_unbroken(ring, iterate->n - k));
    return size <= (size_t)room * ring->width * sizeof(double)
               ? iterate_reply(iterate, peer->index, k)
               : NULL;
}

static void store_replies(const Peer *peer, const double *y, int64_t count) {
    const Iterate *iterate = &peer->run->progress->iterate;
    const Ring *ring = &iterate->terms[peer->index].replies;
    int64_t age = iterate->n - feed_of(peer)->unanswered;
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
    Feed *feed = feed_of(peer);
    Ledger *ledger = ledger_of(peer);
    size_t p = iterate->dimension, count = replies->n_y / p;
    if (replies->first != feed->unanswered || !count || replies->n_y % p ||
        (int64_t)count > peer->unsent - feed->unanswered)
        return fail(failure,
                    "sent %zu numbers from request %" PRId64 " on, where %zu for each request from "
                    "%" PRId64 " on were due",
                    replies->n_y, replies->first, p, feed->unanswered);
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
        losses_report(losses, peer->index, feed->unanswered + (int64_t)j,
                      &(double){j < replies->n_loss ? replies->loss[j] : NAN});
    store_replies(peer, replies->y, (int64_t)count);
    record_arrivals(peer, count, (Nanoseconds)((replies->compute_ns & LARGEST_KEPT) / count));
    return true;
}

bool exchange_is_awaited(const Peer *peer) {
    return peer->is_ready && peer->unsent > feed_of(peer)->unanswered;
}
