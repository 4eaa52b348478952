// Runs on a live page until the user interrupts, starting again after each divergence.
#pragma once

#include "coordinator/coordinator.h"

// Each run has a numbered folder under the options' one, which gets a report of the last few.
// The result is {folder, runs: each one's end record with its `folder`}, and the arena owns it.
// It is NULL if no run began. `failure` says why the lecture ended, or has STATUS_DONE.
json_t *lecture_give(Arena *arena, const Scenario *scenario, const RunOptions *options,
                     Failure *failure);
