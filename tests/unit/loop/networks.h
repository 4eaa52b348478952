// Scenarios that are only about their delays.
#pragma once

#include "loop/timeline.h"

// `keys` are members of a JSON object, with ' for ". The tick is 1 ms, and delays get their bounds.
Scenario *network_read(Arena *arena, const char *keys);

Timeline network_timeline(Arena *arena, const Scenario *scenario, size_t lanes);
