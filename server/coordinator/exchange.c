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

void exchange_send_setup(Peer *peer) {
    const Scenario *scenario = peer->run->scenario;
    if (!*peer->run->assignments)
        scenario_assign(peer->run->arena, scenario, peer->run->assignments);
    Lagloop__Setup setup = LAGLOOP__SETUP__INIT;
    setup.role = (char *)peer->plan->model.role;
    setup.seed = scenario->seed;
    setup.dimension = scenario->problem->dimension;
    setup.assignment = peer->run->assignments[peer->index];
    setup.first_request = feed_of(peer)->first;
    setup.next_request = peer->unsent = feed_of(peer)->unanswered;
    setup.n_state = (size_t)ledger_of(peer)->snapshot_size;
    setup.state = ledger_of(peer)->snapshot;
    setup.silence_ns = peer->child ? 0 : (uint64_t)scenario->timeout / 3;
    setup.unpaced = !scenario->tick;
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

// Theta's history is the queue of unsent requests, so a slow link holds no more than its backlog.
static void send_some(Peer *peer, Nanoseconds now) {
    const Iterate *iterate = &peer->run->progress->iterate;
    const Ring *history = &iterate->theta;
    int64_t age = iterate->n - peer->unsent;
    int64_t count = min_i64(exchange_pending(peer), history->depth - ring_slot(history, age));
    count = min_i64(count, (int64_t)max_size(REQUEST_NUMBERS / history->width, 1));
    Lagloop__Requests requests = LAGLOOP__REQUESTS__INIT;
    requests.first = peer->unsent;
    requests.n_theta = (size_t)count * history->width;
    requests.theta = ring_back(history, age);
    link_send(peer->link, MESSAGE(REQUESTS, requests, &requests));
    for (; count; count--)
        ledger_of(peer)->trips[peer->unsent++ & feed_of(peer)->mask].sent = now;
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
static void record_arrival(Peer *peer, Nanoseconds now, Nanoseconds compute) {
    Ledger *ledger = ledger_of(peer);
    const Feed *feed = feed_of(peer);
    Trip *trip = &ledger->trips[feed->unanswered & feed->mask];
    Nanoseconds added;
    injector_draw(&ledger->injector, feed->unanswered, &trip->sent, &added);
    trip->injected =
        *schedule_answer(&peer->run->progress->schedule, peer->index, &now, &added) - now;
    trip->compute = min_i64(compute, now - trip->sent);
    trip->rtt = now + trip->injected - trip->sent;
    histogram_add(&ledger->times[TIME_RTT], trip->rtt, 1);
    histogram_add(&ledger->times[TIME_NETWORK], trip_network(trip), 1);
    histogram_add(&ledger->times[TIME_COMPUTE], trip->compute, 1);
    histogram_add(&ledger->times[TIME_INJECTED], trip->injected, 1);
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

    Nanoseconds now = run_now(peer->run);
    Nanoseconds compute = (Nanoseconds)((replies->compute_ns & LARGEST_KEPT) / count);
    for (size_t j = 0; j < count; j++) {
        memcpy(iterate_reply(iterate, peer->index, feed->unanswered), replies->y + j * p,
               p * sizeof(double));
        if (ledger->losses)
            ledger->losses[feed->unanswered & feed->mask] =
                j < replies->n_loss ? replies->loss[j] : NAN;
        record_arrival(peer, now, compute);
    }
    ledger->snapshot_size = (int64_t)replies->n_state;
    if (replies->n_state)
        memcpy(ledger->snapshot, replies->state, replies->n_state * sizeof(double));
    return true;
}

bool exchange_is_awaited(const Peer *peer) {
    return peer->is_ready && peer->unsent > feed_of(peer)->unanswered;
}
