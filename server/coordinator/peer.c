#include "coordinator/peer.h"

#include "coordinator/exchange.h"
#include "coordinator/run_log.h"

static void stop_for(Peer *peer, Failure why) {
    failure_add_context(&why, "the %s evaluator%s", peer->plan->model.name, peer->place);
    run_stop(peer->run, &why);
}

static void detach(Peer *peer, const Failure *why) {
    link_close(peer->link);
    peer->link = NULL;
    peer->is_ready = false;
    peer->last_miss = *why;
    run_log_event(peer->run, "link_lost", peer,
                  json_pack("{so}", "reason", value_text(why->message)));
}

// A remote evaluator may come back. One that was started here cannot.
static void lose(Peer *peer, const Failure *why) {
    detach(peer, why);
    if (peer->child) {
        stop_for(peer, *why);
        return;
    }
    run_log_notice(peer->run, "lost the %s evaluator%s (%s); waiting up to %g s for it",
                   peer->plan->model.name, peer->place, why->message,
                   seconds_from(peer->run->scenario->timeout));
    if (peer->dialler)
        dialler_call_again(peer->call);
}

static void hear(Peer *peer) {
    peer->silent_beats = peer->unheard_beats = 0;
}

static bool take_rows(Peer *peer, uint64_t rows_hash) {
    Run *run = peer->run;
    EvaluatorModel *model = &run->plans[peer->index].model;
    EvaluatorModel noted = *model;
    evaluator_note_rows(&noted, rows_hash);
    if (noted.rows_hash == model->rows_hash)
        return true;
    Failure why;
    if (run->telemetry || run->is_resumed) {
        refuse(&why, "has other rows than when the run began: start it with the same --data");
    } else if (peer->child) {
        refuse(&why, "read other rows from %s than lagloop did: name a file that stays the same",
               model->data);
    } else if (model->names_data) {
        refuse(&why,
               "has other rows than %s.data, %s: give its --data a copy of that file, or leave "
               "%s.data out if its rows are private",
               model->name, model->data, model->name);
    } else {
        *model = noted;
        return true;
    }
    stop_for(peer, why);
    return false;
}

static bool take_recalled(Peer *peer, const Lagloop__Ready *ready) {
    peer->has_edited_program = !exchange_recalls_alike(peer, ready);
    if (!peer->has_edited_program || peer->run->options->allows_edit)
        return true;
    Failure why;
    refuse(&why, "its program gives another reply than it did for the same request: undo the edit, "
                 "seed its randomness from k, or go on with --allow-edit");
    stop_for(peer, why);
    return false;
}

static void take_ready(Peer *peer, const Lagloop__Ready *ready) {
    if (!peer->run->progress || peer->is_ready || !take_rows(peer, ready ? ready->rows_hash : 0) ||
        !take_recalled(peer, ready))
        return;
    peer->is_ready = true;
    peer->silent_beats = 0;
    if (!peer->run->telemetry || peer->silences == 1) // it may have been computing all along
        hear(peer);
    peer->silences += peer->silences > 0;
    run_log_event(peer->run, "link_restored", peer, NULL);
    exchange_send_requests(peer);
}

// An evaluator that owes a reply is alive only if it replies: its pongs do not count.
static void take_pong(Peer *peer, const Lagloop__Ping *pong) {
    if (!peer->run->progress || (peer->is_ready && !exchange_is_awaited(peer)))
        hear(peer);
    if (pong)
        probe_take_pong(&peer->probe, (Nanoseconds)pong->stamp, clock_now());
}

static void take_replies(Peer *peer, const Lagloop__Replies *replies) {
    Failure why;
    if (!exchange_take_replies(peer, replies, &why)) {
        stop_for(peer, why);
        return;
    }
    hear(peer);
    peer->silences = 0;
    peer->slowest_reply =
        max_i64(peer->slowest_reply, (Nanoseconds)(replies->compute_ns & LARGEST_KEPT));
}

static void take_goodbye(Peer *peer, const Lagloop__Goodbye *goodbye) {
    Failure why;
    bool has_error = goodbye && *goodbye->error;
    failure_set(&why, has_error && goodbye->bad_input ? STATUS_BAD_INPUT : STATUS_FAILED, "%s",
                has_error ? goodbye->error : "said goodbye");
    if (has_error) {
        detach(peer, &why);
        stop_for(peer, why);
    } else {
        lose(peer, &why);
    }
}

static void on_message(void *owner, Link *link, const Message *message) {
    (void)link;
    Peer *peer = owner;
    if (message->kind_case == LAGLOOP__MESSAGE__KIND_REPLIES) {
        take_replies(peer, message->replies);
    } else if (message->kind_case == LAGLOOP__MESSAGE__KIND_PONG) {
        take_pong(peer, message->pong);
    } else if (message->kind_case == LAGLOOP__MESSAGE__KIND_READY) {
        take_ready(peer, message->ready);
    } else if (message->kind_case == LAGLOOP__MESSAGE__KIND_GOODBYE) {
        take_goodbye(peer, message->goodbye);
    }
}

void peer_attach(Peer *peer, Link *link) {
    if (peer->link && peer->link != link) {
        Failure why;
        fail(&why, "dialled in afresh");
        detach(peer, &why);
    }
    peer->link = link;
    peer->silent_beats = 0;
    peer->last_miss.status = STATUS_DONE;
    link_hand_over(link, &PEER_EVENTS, peer);
    if (peer->run->progress)
        exchange_send_setup(peer);
}

static void on_opened(void *owner, Link *link) {
    peer_attach(owner, link);
}

static void on_drained(void *owner, Link *link) {
    (void)link;
    exchange_send_requests(owner);
}

// `link` is NULL when a dial failed. Before step 0, a wrong role, version or key is the user's
// mistake, and stops the run. Later, another program may have the port for a moment, so dialling
// goes on.
static void on_lost(void *owner, Link *link, const Failure *why) {
    Peer *peer = owner;
    if (link)
        lose(peer, why);
    else if (why->status == STATUS_BAD_INPUT && !peer->run->telemetry)
        stop_for(peer, *why);
    else
        peer->last_miss = *why;
}

static void *on_long_field(void *owner, size_t size) {
    return exchange_place_replies(owner, size);
}

const LinkEvents PEER_EVENTS = {on_opened, on_message, on_drained, on_lost, on_long_field};

void peer_ping(Peer *peer) {
    if (!peer->link || !link_peer_role(peer->link) || link_backlog(peer->link))
        return;
    Lagloop__Ping ping = LAGLOOP__PING__INIT;
    ping.stamp = (uint64_t)clock_now();
    link_send(peer->link, MESSAGE(PING, ping, &ping));
    link_flush(peer->link);
}

static void give_up(Peer *peer) {
    bool has_missed = !peer->link && peer->last_miss.status != STATUS_DONE;
    Failure why;
    fail(&why, "gave no answer for %g s (%s): check it and the network, or raise `timeout`",
         seconds_from(peer->run->scenario->timeout),
         has_missed   ? peer->last_miss.message
         : peer->link ? "it hangs, or is slow"
                      : "no link");
    if (peer->link)
        detach(peer, &why);
    stop_for(peer, why);
}

// Silence is counted in beats, so that this process's own pauses are not held against the peer.
// A slow reply looks like a dead link. So the link is replaced once, and the new one has the whole
// `timeout` to bring a reply.
void peer_beat(Peer *peer) {
    Nanoseconds beat = run_beat(peer->run), timeout = peer->run->scenario->timeout;
    Nanoseconds patience = max_i64(timeout / 3, 2 * peer->slowest_reply);
    if (peer->unheard_beats++ * beat >= timeout) {
        give_up(peer);
    } else if (peer->silent_beats++ * beat >= patience && peer->is_ready && !peer->child &&
               !peer->silences) {
        peer->silences = 1;
        Failure why;
        fail(&why, "silent for %.3g s", seconds_from(patience));
        lose(peer, &why);
    } else if (!peer->has_sent) {
        peer_ping(peer);
    }
    peer->has_sent = false;
}
