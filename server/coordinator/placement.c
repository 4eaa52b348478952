#include "coordinator/placement.h"

#include "coordinator/peer.h"
#include "coordinator/run_log.h"
#include "net/key.h"
#include "net/stream.h"
#include "scenario/read.h"

#include <string.h>
#include <unistd.h>

// A link that has been silent for this long may be the dead remains of the one that now dials in.
enum { BEATS_BEFORE_REPLACEMENT = 10 };

bool placement_is_local(const Placement *placement, size_t stream) {
    const char *address = placement->addresses[stream];
    return address ? strcmp(address, "local") == 0 : !placement->listen;
}

static bool start_here(Peer *peer, Failure *failure) {
    Run *run = peer->run;
    int ends[2];
    if (!evaluator_check_program(&peer->plan->model, failure))
        return false;
    bool is_shaped = peer->plan->latency.is_real;
    if (is_shaped)
        peer->wire = wire_open(run->arena, run->scenario, peer->plan, ends, failure);
    if (is_shaped ? !peer->wire : !stream_pairs(1, ends, ends + 1, failure))
        return false;
    peer->identity.key = NULL;
    peer->link = link_open(&run->loop, ends[0], &peer->identity, false, &PEER_EVENTS, peer);
    peer->child = child_start(run->arena, &run->loop, &peer->plan->model, ends[1], failure);
    close(ends[1]);
    return peer->child;
}

static bool dial(Peer *peer, const char *text, Failure *failure) {
    Run *run = peer->run;
    Address address;
    if (!address_parse(run->arena, text, run->identity.key, &address, failure))
        return failure_wrap(failure, "--%s", peer->plan->model.name);
    peer->place = arena_print(run->arena, " at %s", text);
    peer->dialler = dialler_open(run->arena, &run->loop, &address, &PEER_EVENTS);
    peer->call = dialler_call(peer->dialler, &peer->identity, peer);
    return true;
}

static void on_caller(void *owner, Link *link) {
    Run *run = owner;
    Peer *peer = run->peers;
    while (strcmp(peer->plan->model.name, link_peer_role(link)) != 0)
        peer++;
    if (!peer->link || peer->silent_beats >= BEATS_BEFORE_REPLACEMENT) {
        peer_attach(peer, link);
        return;
    }
    Failure why;
    fail(&why, "this run already has a %s evaluator", peer->plan->model.name);
    link_say_goodbye(link, &why, true);
}

// Strangers can repeat themselves without end, so only a change is shown, and only while it may
// explain why an evaluator is missing.
static void on_caller_refused(void *owner, Link *link, const Failure *why) {
    Run *run = owner;
    bool is_news = false;
    for (size_t i = 0; why->status == STATUS_BAD_INPUT && i < run->scenario->evaluator_count; i++) {
        Peer *peer = &run->peers[i];
        if (peer->link || peer->dialler)
            continue;
        Failure miss;
        fail(&miss, "a caller %s", why->message);
        is_news |= strcmp(miss.message, peer->last_miss.message) != 0;
        peer->last_miss = miss;
    }
    if (is_news)
        run_log_notice(run, "turned %s away: it %s", link_peer_address(link), why->message);
}

static bool listen_for_rest(Run *run, const char *text, Failure *failure) {
    static const LinkEvents EVENTS = {.opened = on_caller, .lost = on_caller_refused};
    Address address;
    if (!run->identity.peer_roles[0])
        return refuse(failure, "--listen: every evaluator has a place already: leave it out");
    if (!address_parse(run->arena, text, run->identity.key, &address, failure))
        return failure_wrap(failure, "--listen");
    run->listener =
        listener_open(run->arena, &run->loop, &address, 0, &run->identity, &EVENTS, run, failure);
    if (run->listener)
        run_log_notice(run, "listening on %s", listener_address(run->listener).text);
    return run->listener;
}

static bool check_named_exist(const Run *run, Failure *failure) {
    for (size_t stream = 0; stream < MAX_PEERS; stream++) {
        const char *role = EVALUATOR_ROLES[stream];
        bool exists = json_is_object(json_object_get(run->scenario->json, role));
        if (run->options->placement.addresses[stream] && !exists)
            return refuse(failure, "--%s: %s has no %s evaluator: add one, or leave the option out",
                          role, run->scenario->name, role);
    }
    return true;
}

bool placement_open(Run *run, Failure *failure) {
    const Placement *placement = &run->options->placement;
    const char **awaited = arena_new(run->arena, const char *, run->scenario->evaluator_count + 1);
    run->identity = (Identity){.role = COORDINATOR_ROLE, .peer_roles = awaited};
    if (!check_named_exist(run, failure) ||
        (placement->key && !(run->identity.key = key_load(run->arena, placement->key, failure))))
        return false;
    for (size_t i = 0; i < run->scenario->evaluator_count; i++) {
        const EvaluatorPlan *plan = &run->scenario->evaluators[i];
        const char *address = placement->addresses[plan->model.stream];
        const char **own_role = arena_new(run->arena, const char *, 2);
        *own_role = plan->model.name;
        Peer *peer = &run->peers[i];
        *peer = (Peer){.run = run,
                       .index = i,
                       .plan = plan,
                       .identity = {COORDINATOR_ROLE, own_role, run->identity.key, {0}},
                       .place = ""};
        bool is_local = placement_is_local(placement, plan->model.stream);
        if (!address && !is_local)
            *awaited++ = plan->model.name;
        else if (is_local ? !start_here(peer, failure) : !dial(peer, address, failure))
            return false;
    }
    return !placement->listen || listen_for_rest(run, placement->listen, failure);
}

json_t *placement_remote_roles(const Run *run) {
    json_t *roles = json_array();
    for (size_t i = 0; i < run->scenario->evaluator_count; i++)
        if (!run->peers[i].child)
            json_array_append_new(roles, json_string(run->peers[i].plan->model.name));
    return roles;
}

bool placement_check_resumed(const Run *run, const json_t *remote_roles, Failure *failure) {
    const Placement *placement = &run->options->placement;
    for (size_t i = 0; i < run->scenario->evaluator_count; i++) {
        const EvaluatorPlan *plan = &run->scenario->evaluators[i];
        for (size_t j = 0; j < json_array_size(remote_roles); j++) {
            const char *role = json_string_value(json_array_get(remote_roles, j));
            if (role && strcmp(role, plan->model.name) == 0 && delay_follows_clock(&plan->delay) &&
                placement_is_local(placement, plan->model.stream))
                return refuse(failure,
                              "%s: its %s evaluator ran elsewhere, and one started here would have "
                              "other delays: give --%s HOST:PORT or --listen HOST:PORT",
                              run->options->folder, role, role);
        }
    }
    return true;
}

void placement_close(Run *run, bool may_resume) {
    if (run->listener)
        listener_close(run->listener);
    for (Peer *peer = run->peers; peer < run->peers + MAX_PEERS; peer++) {
        if (peer->link)
            link_say_goodbye(peer->link, NULL,
                             may_resume || run->options->placement.more_runs_follow);
        if (peer->dialler)
            dialler_close(peer->dialler);
        if (peer->child)
            child_stop(peer->child);
        if (peer->wire)
            wire_close(peer->wire);
    }
}
