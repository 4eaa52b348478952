// Measures round trips before step 0, and gives "measured" and "auto" delays their bounds.
#pragma once

#include "coordinator/run.h"

// Waits for the probes. False if the run has stopped.
bool probe_bound_delays(Run *run);

void probe_take_pong(Probe *probe, Nanoseconds sent);
