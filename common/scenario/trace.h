// Recorded round trips: milliseconds one a line, ping's output, or an earlier run's telemetry.
#pragma once

#include "model/scenario.h"

// Fills latency->trace, cutting `text` up as it goes. From telemetry it takes `role`'s round trips.
bool trace_parse(Arena *arena, char *text, const char *role, Latency *latency, Failure *failure);
