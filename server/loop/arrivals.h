// The picks of a delay in a loop that keeps its tick, for many lanes at once. Request k then goes
// out at k * tick, so its latency alone says which step first sees the reply. Tests hold this to
// the scheduler.
#pragma once

#include "loop/bookings.h"
#include "loop/injector.h"

typedef struct {
    DelayRule rule;
    Nanoseconds tick;
    size_t lanes;
    int64_t steps; // as in Scheduler
    Injector link;
    Bookings each;
    int64_t mask;
    int32_t *newest; // for `latest`, [step & mask][lanes]: the least delay that it will see
    // [lanes]
    int32_t *held;      // the delay that the last step used
    int64_t *last_seen; // the step that sees the last reply
    int64_t *lost, *pending;
    int32_t *delays;
    Nanoseconds *sent, *added;
} Arrivals;

// Ready for step 0 of so many.
Arrivals arrivals_open(Arena *arena, const EvaluatorPlan *plan, const Nanoseconds *table,
                       Nanoseconds tick, Paths paths, int64_t steps);

// Sets picks[lane] for step n. Call it for each step in order.
void arrivals_pick(Arrivals *arrivals, int64_t n, Pick *picks);

void arrivals_copy_lane(Arrivals *arrivals, size_t from, size_t to);
