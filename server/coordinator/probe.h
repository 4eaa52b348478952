// Measures a link's round trip before step 0, for the bounds of "measured" and "auto" delays.
#pragma once

#include "base/numbers.h"

#include <stdbool.h>

// Start one as all zeros.
typedef struct {
    Nanoseconds first, longest; // round trips: the first of all, and the longest since warming up
    Nanoseconds warm_from;      // pings sent from this time on count; 0 before any was sent
    int warm_count;
} Probe;

bool probe_is_done(const Probe *probe);

// Call it before each ping that is meant for the probe.
void probe_note_ping(Probe *probe);

void probe_take_pong(Probe *probe, Nanoseconds sent, Nanoseconds now);
