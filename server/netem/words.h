// A scenario's latency as tc takes it.
#pragma once

#include "model/scenario.h"

// What follows `netem` in `tc qdisc add`. A trace has no words.
const char *words_for_netem(Arena *arena, const EvaluatorPlan *plan);

// Refuses latency that netem cannot play, and marks the rest as real, so that none is injected.
bool words_claim_latency(Arena *arena, Scenario *scenario, Failure *failure);
