#include "coordinator/probe.h"

#include "coordinator/peer.h"

// Pings flow as requests will, so that TCP's slow start is over before any of them counts.
enum { WARMING_ROUND_TRIPS = 5, WARM_PROBES = 8 };
#define LONGEST_WARMING (3 * SECOND)

void probe_take_pong(Probe *probe, Nanoseconds sent) {
    Nanoseconds now = clock_now(), round_trip = now - sent;
    if (!probe->warm_from || sent <= 0 || round_trip < 0)
        return;
    if (!probe->first) {
        probe->first = round_trip;
        probe->warm_from = now + min_i64(WARMING_ROUND_TRIPS * round_trip, LONGEST_WARMING);
    } else if (sent >= probe->warm_from && probe->warm_count < WARM_PROBES) {
        probe->warm_count++;
        probe->longest = max_i64(probe->longest, round_trip);
    }
}

static bool needs_probes(const Peer *peer) {
    return delay_follows_clock(&peer->plan->delay) && peer->probe.warm_count < WARM_PROBES;
}

static bool send_probes(Run *run) {
    bool any = false;
    for (size_t i = 0; i < run->scenario->evaluator_count; i++) {
        Peer *peer = &run->peers[i];
        if (!needs_probes(peer))
            continue;
        any = true;
        peer->probe.warm_from = peer->probe.first ? peer->probe.warm_from : NEVER;
        peer_ping(peer);
    }
    return any;
}

bool probe_bound_delays(Run *run) {
    Nanoseconds pace = max_i64(min_i64(run->scenario->tick, 5 * MILLISECOND), 100 * MICROSECOND);
    while (run_goes_on(run) && send_probes(run))
        for (Nanoseconds next = clock_now() + pace; run_goes_on(run) && clock_now() < next;) {
            deadline_timer_set(&run->timer, next);
            uv_run(&run->loop, UV_RUN_ONCE);
        }
    Nanoseconds probed[MAX_EVALUATORS];
    for (size_t i = 0; i < MAX_EVALUATORS; i++)
        probed[i] = run->peers[i].probe.longest;
    return run_goes_on(run) &&
           delay_bound_all(run->scenario, probed, run->options->choose_delay, &run->failure);
}
