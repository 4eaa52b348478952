// Recorded round trips: milliseconds one a line or in a table's column, ping's output, or an
// earlier run's telemetry.
#pragma once

#include "model/scenario.h"

// Fills latency->trace. From telemetry it takes `role`'s round trips.
bool trace_parse(Arena *arena, char *text, const char *role, Latency *latency, Failure *failure);
