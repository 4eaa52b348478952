// The virtual time of each lane, where no number depends on it and so no other clock is played.
#pragma once

#include "loop/virtual_clock.h"

typedef struct {
    Nanoseconds tick;
    int64_t n;
    VirtualClock *clocks; // none if nothing can hold the loop up; one if all lanes agree
    size_t count;
} Stopwatch;

// The most memory that it takes for each lane.
double stopwatch_bytes(const Scenario *scenario);

// `tables` is from injector_tables.
Stopwatch stopwatch_open(Arena *arena, const Scenario *scenario, const Nanoseconds *const *tables,
                         Paths paths);

void stopwatch_step(Stopwatch *stopwatch);

// When the lane's present theta was made.
Nanoseconds stopwatch_time(const Stopwatch *stopwatch, size_t lane);
