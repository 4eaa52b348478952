#include "coordinator/placement.h"

#include "coordinator/callers.h"
#include "coordinator/peer.h"
#include "net/key.h"
#include "net/stream.h"
#include "net/udp.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { MAX_COPIES_IN_CHILD = 64, MAX_NAMES_APART = 16 };

bool placement_check_size(const Run *run, Failure *failure) {
    const Scenario *scenario = run->scenario;
    size_t count = scenario->evaluator_count;
    if (count > MAX_LINKS)
        return refuse(
            failure, "%s: has %zu evaluators, and `run` takes %d: lower `count`, or use `simulate`",
            scenario->name, count, MAX_LINKS);
    size_t each = 1 + (scenario->evaluators->latency.is_real ? WIRE_DESCRIPTORS : 0);
    size_t needed = count * each + min_size(count, MAX_COPIES_IN_CHILD);
    FOR_EACH_GROUP(i, scenario)
        if (scenario->evaluators[i].delay.is_datagram)
            needed += scenario->evaluators[i].model.count;
    if (machine_reserve_descriptors(needed, failure))
        return true;
    Failure why = *failure;
    return refuse(failure, "%s: has %zu evaluators: %s, or lower `count`", scenario->name, count,
                  why.message);
}

// The two ends of the sockets that carry a peer's requests and replies, unless TCP on loopback
// does.
static bool open_path(Peer *peer, int ends[SIDES], Failure *failure) {
    Run *run = peer->run;
    if (peer->plan->latency.is_real)
        return (peer->wire = wire_open(run->arena, run->scenario, peer->plan, ends, failure));
    return udp_pair(ends) || fail(failure, "cannot open UDP on loopback: %s", strerror(errno));
}

// A link for each peer, and after those any sockets for their datagrams. netem then meets only the
// datagrams, so that its loss cannot stall the set-up.
static bool open_sockets(Peer *const peers[], size_t count, int *near, int *far, Failure *failure) {
    const EvaluatorPlan *plan = peers[0]->plan;
    size_t first = plan->latency.is_real && !plan->delay.is_datagram ? 0 : count;
    if (first && !stream_pairs(count, near, far, failure))
        return false;
    for (size_t j = first; j < (plan->delay.is_datagram ? 2 * count : count); j++) {
        int ends[SIDES];
        if (!open_path(peers[j - first], ends, failure)) {
            while (j--) {
                close(near[j]);
                close(far[j]);
            }
            return false;
        }
        near[j] = ends[SIDE_COORDINATOR];
        far[j] = ends[SIDE_EVALUATOR];
    }
    return true;
}

// One process for these peers, which have a link each.
static bool start_child(Run *run, Peer *const peers[], size_t count) {
    static const char *const ROLES[] = {"mobile", "cloud", NULL}; // Setup tells it the name
    const EvaluatorPlan *plan = peers[0]->plan;
    int near[2 * MAX_COPIES_IN_CHILD] = {0}, far[2 * MAX_COPIES_IN_CHILD] = {0};
    if (!open_sockets(peers, count, near, far, &run->failure))
        return false;
    Child *child = child_start(run->arena, &run->loop, &plan->model, far, count,
                               plan->delay.is_datagram, &run->failure);
    for (size_t j = 0; j < count; j++) {
        Peer *peer = peers[j];
        close(far[j]);
        peer->child = child;
        peer->identity.peer_roles = ROLES;
        peer->link = link_open(&run->loop, near[j], &peer->identity, false, &PEER_EVENTS, peer);
        if (plan->delay.is_datagram) {
            close(far[count + j]);
            link_use_socket(peer->link, near[count + j]);
        }
    }
    uv_run(&run->loop, UV_RUN_NOWAIT); // those that have started are greeted meanwhile
    return run_goes_on(run);
}

// Few names stay apart, so that a slow evaluator does not lengthen a quick one's round trips.
// A program may wait for something other than a core, and so never shares.
static bool may_share(const EvaluatorModel *a, const EvaluatorModel *b, size_t names) {
    if (a->problem->type->runs_program)
        return false;
    return a->name == b->name ||
           (names > MAX_NAMES_APART && a->stream >= FIRST_FREE_STREAM &&
            b->stream >= FIRST_FREE_STREAM && (!a->data || strcmp(a->data, b->data) == 0));
}

// Those that may share get a process for each core.
static bool start_sharers(Run *run, Peer *const peers[], size_t count) {
    size_t children = max_size(min_size(count, machine_cores()),
                               (count + MAX_COPIES_IN_CHILD - 1) / MAX_COPIES_IN_CHILD);
    for (size_t j = 0; j < children; j++) {
        size_t from = j * count / children, to = (j + 1) * count / children;
        if (!start_child(run, peers + from, to - from))
            return false;
    }
    return true;
}

static bool start_children(Run *run) {
    Peer **here = arena_new(run->arena, Peer *, run->scenario->evaluator_count);
    size_t count = 0, names = 0;
    FOR_EACH_PEER(peer, run)
        if (peer->place->kind == PLACE_HERE) {
            names += !count || here[count - 1]->plan->model.name != peer->plan->model.name;
            here[count++] = peer;
        }
    for (size_t from = 0, to = 1; from < count; from = to++) {
        while (to < count &&
               here[from]->plan->delay.is_datagram == here[to]->plan->delay.is_datagram &&
               may_share(&here[from]->plan->model, &here[to]->plan->model, names))
            to++;
        if (!start_sharers(run, here + from, to - from))
            return false;
    }
    return true;
}

// Neighbours in the list share the dialler of their address.
static bool dial(Peer *peer, const Peer *before) {
    Run *run = peer->run;
    const Place *place = peer->place;
    Address address;
    if (before && before->dialler && before->place->address == place->address)
        peer->dialler = before->dialler;
    else if (address_parse(run->arena, place->address, run->identity.key, &address, &run->failure))
        peer->dialler = dialler_open(run->arena, &run->loop, &address, &PEER_EVENTS);
    else
        return failure_wrap(&run->failure, "%s", place->option);
    peer->identity.key = run->identity.key;
    peer->call = dialler_call(peer->dialler, &peer->identity, peer);
    return true;
}

static bool check_programs(Run *run) {
    FOR_EACH_PEER(peer, run)
        if (peer->place->kind == PLACE_HERE &&
            !evaluator_check_program(&peer->plan->model, &run->failure))
            return false;
    return true;
}

bool placement_open(Run *run) {
    const Placement *placement = &run->options->placement;
    if (!check_programs(run) ||
        (placement->key &&
         !(run->identity.key = key_load(run->arena, placement->key, &run->failure))))
        return false;
    FOR_EACH_PEER(peer, run)
        if (peer->place->kind == PLACE_DIALLED && !dial(peer, peer->index ? peer - 1 : NULL))
            return false;
    return (!placement->listen || callers_listen(run, placement->listen, &run->failure)) &&
           start_children(run);
}

void placement_close(Run *run, bool may_resume) {
    if (run->listener)
        listener_close(run->listener);
    FOR_EACH_PEER(peer, run) {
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
