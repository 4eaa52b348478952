// What a checkpoint holds of a run's progress: its figures so far, and what is in flight.
#pragma once

#include "coordinator/progress.h"
#include "results/checkpoint.h"

// It points to the vectors in flight, which must stay as they are until it is written.
Checkpoint *saving_gather(Progress *progress, const Scenario *scenario);

// The state that a checkpoint holds, and how much telemetry goes with it. NULL if it does not fit.
Progress *saving_restore(Arena *arena, const Scenario *scenario, const Equilibria *equilibria,
                         Checkpoint *checkpoint, uint64_t *telemetry_bytes, Failure *failure);
