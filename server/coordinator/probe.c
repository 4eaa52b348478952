#include "coordinator/probe.h"

// Pings flow as requests will, so that TCP's slow start is over before any of them counts.
enum { WARMING_ROUND_TRIPS = 5, WARM_PROBES = 8 };
#define LONGEST_WARMING (3 * SECOND)

void probe_take_pong(Probe *probe, Nanoseconds sent, Nanoseconds now) {
    Nanoseconds round_trip = now - sent;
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

bool probe_is_done(const Probe *probe) {
    return probe->warm_count == WARM_PROBES;
}

void probe_note_ping(Probe *probe) {
    if (!probe->first)
        probe->warm_from = NEVER;
}
