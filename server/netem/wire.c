#include "netem/wire.h"

#include "net/udp.h"
#include "netem/words.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#define DEVICE "lagloop"
#define ADD_NETEM "tc qdisc add dev " DEVICE " root netem"
#define WIDE_ROUTE "ip route replace 192.0.2.0/30 dev " DEVICE " initcwnd 10000"
// With one hardware address at both ends ARP can be off, so that netem meets only the run's
// packets. With segmentation offload it would drop whole buffers of them.
#define VETH_END "name " DEVICE " address 02:00:00:00:00:01 gso_max_segs 1"

static const char *const ADDRESSES[SIDES] = {"192.0.2.1", "192.0.2.2"};
enum { PORT = 7000 };

struct Wire {
    Arena *arena;
    Namespaces namespaces;
    const char *words;
};

static char *run(const Wire *wire, LinkEnd side, const char *command, Failure *failure) {
    return namespaces_run(wire->arena, &wire->namespaces, side, command, failure);
}

static bool lay_cable(const Wire *wire, Failure *failure) {
    bool ok =
        run(wire, SIDE_COORDINATOR,
            "ip link add " VETH_END " type veth peer " VETH_END " netns " OTHER_NAMESPACE, failure);
    for (LinkEnd side = 0; ok && side < SIDES; side++)
        ok = run(wire, side,
                 arena_print(wire->arena, "ip address add %s/30 dev " DEVICE, ADDRESSES[side]),
                 failure) &&
             run(wire, side, "ip link set dev " DEVICE " arp off up", failure);
    return ok || failure_wrap(failure, "cannot join two namespaces with veth");
}

// Where netem only delays packets, TCP's slow start would add delays that injection does not have.
static bool open_window(const Wire *wire, const Latency *latency, Failure *failure) {
    if (latency->packet_words || packet_loss_happens(&latency->loss))
        return true;
    return run(wire, SIDE_COORDINATOR, WIDE_ROUTE, failure) &&
           run(wire, SIDE_EVALUATOR, WIDE_ROUTE, failure);
}

// What is missing here is no fault of the scenario's.
static bool point_to_injection(Failure *failure) {
    Failure why = *failure;
    return refuse(failure, "--netem: %s; or leave --netem out, and lagloop injects the latency",
                  why.message);
}

static bool add_netem(const Wire *wire, const char *scenario_name, const char *role,
                      Failure *failure) {
    Failure of_words, of_kernel;
    if (run(wire, SIDE_EVALUATOR, arena_print(wire->arena, ADD_NETEM " %s", wire->words),
            &of_words))
        return true;
    if (run(wire, SIDE_EVALUATOR, ADD_NETEM, &of_kernel))
        return refuse(failure, "%s: %s.latency: to \"%s\", %s: see `man tc-netem`", scenario_name,
                      role, wire->words, of_words.message);
    if (of_kernel.status == STATUS_BAD_INPUT)
        *failure = of_kernel;
    else
        fail(failure, "this kernel has no netem (%s): try `sudo modprobe sch_netem`",
             of_kernel.message);
    return point_to_injection(failure);
}

static struct sockaddr_in place_of(LinkEnd side) {
    return (struct sockaddr_in){AF_INET, htons(PORT), {inet_addr(ADDRESSES[side])}, {0}};
}

static bool join_ends(Wire *wire, int ends[SIDES], Failure *failure) {
    int *sockets = wire->namespaces.sockets;
    if (!udp_join(sockets,
                  (struct sockaddr_in[]){place_of(SIDE_COORDINATOR), place_of(SIDE_EVALUATOR)}))
        return fail(failure, "cannot connect through \"%s\": %s", wire->words, strerror(errno));
    for (LinkEnd side = 0; side < SIDES; side++) {
        ends[side] = sockets[side];
        sockets[side] = -1;
    }
    return true;
}

// The handshake goes through netem, so that TCP knows the round trip from its first packet on.
static bool connect_ends(Wire *wire, Nanoseconds timeout, int ends[SIDES], Failure *failure) {
    int *sockets = wire->namespaces.sockets;
    int listener = sockets[SIDE_EVALUATOR], dialler = sockets[SIDE_COORDINATOR];
    struct sockaddr_in place = place_of(SIDE_EVALUATOR);
    struct sockaddr *address = (struct sockaddr *)&place;
    struct timeval patience = {timeout / SECOND, timeout % SECOND / MICROSECOND};
    setsockopt(dialler, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (bind(listener, address, sizeof place) == 0 && listen(listener, 1) == 0 &&
        connect(dialler, address, sizeof place) == 0 &&
        (ends[SIDE_EVALUATOR] = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0) {
        ends[SIDE_COORDINATOR] = dialler;
        sockets[SIDE_COORDINATOR] = -1;
        return true;
    }
    if (errno == EINTR)
        failure_set(failure, STATUS_INTERRUPTED, "interrupted");
    else if (errno == EINPROGRESS)
        fail(failure, "no packet came through \"%s\" in %g s: ease the latency, or raise `timeout`",
             wire->words, seconds_from(timeout));
    else
        fail(failure, "cannot connect through \"%s\": %s", wire->words, strerror(errno));
    return false;
}

Wire *wire_open(Arena *arena, const Scenario *scenario, const EvaluatorPlan *plan, int ends[SIDES],
                Failure *failure) {
    Wire *wire = arena_new(arena, Wire, 1);
    *wire = (Wire){.arena = arena, .words = words_for_netem(arena, plan)};
    bool is_datagram = plan->delay.is_datagram;
    if (!namespaces_open(&wire->namespaces, is_datagram ? SOCK_DGRAM : SOCK_STREAM, failure)) {
        point_to_injection(failure);
        return NULL;
    }
    if (((lay_cable(wire, failure) && open_window(wire, &plan->latency, failure)) ||
         point_to_injection(failure)) &&
        add_netem(wire, scenario->name, plan->key, failure) &&
        (is_datagram ? join_ends(wire, ends, failure)
                     : connect_ends(wire, scenario->timeout, ends, failure)))
        return wire;
    wire_close(wire);
    return NULL;
}

bool wire_change(Wire *wire, const EvaluatorPlan *plan, Failure *failure) {
    wire->words = words_for_netem(wire->arena, plan);
    return run(
        wire, SIDE_EVALUATOR,
        arena_print(wire->arena, "tc qdisc change dev " DEVICE " root netem %s", wire->words),
        failure);
}

json_t *wire_figures(const Wire *wire) {
    Failure why;
    const char *text = run(wire, SIDE_EVALUATOR, "tc -s -j qdisc show dev " DEVICE, &why);
    json_t *qdiscs = text ? value_owned(wire->arena, json_loads(text, 0, NULL)) : NULL;
    json_t *netem = json_array_get(qdiscs, 0);
    return json_pack("{ss sO? sO?}", "words", wire->words, "packets",
                     json_object_get(netem, "packets"), "drops", json_object_get(netem, "drops"));
}

void wire_close(Wire *wire) {
    namespaces_close(&wire->namespaces);
}
