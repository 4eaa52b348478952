// An evaluator's `compute`: it does one evaluation at a time, and each takes at least so long.
#pragma once

#include "loop/injector.h"
#include "loop/request_queue.h"

typedef struct {
    Injector *compute;   // NULL if evaluations take no time
    Nanoseconds longest; // after an evaluation longer than this, it takes the newest request
    Nanoseconds free_at; // when the last evaluation that it began ends
    bool takes_newest;   // once that one has ended
} Device;

// `table` is injector_table's for the plan's `compute`.
Device device_open(Arena *arena, const EvaluatorPlan *plan, const Nanoseconds *table,
                   Nanoseconds tick, Paths path);

// Whether which of its requests are evaluated hangs on timing.
static inline bool device_serves_by_clock(const EvaluatorPlan *plan, Nanoseconds tick) {
    return plan->delay.in_flight ||
           (plan->delay.takes_newest && latency_longest(&plan->compute) > tick);
}

static inline bool device_serves_all(const EvaluatorPlan *plan, Nanoseconds tick) {
    return plan->delay.every <= 1 && !device_serves_by_clock(plan, tick);
}

// Whether a request that comes at `now` is evaluated only if no newer one comes up to `free_at`.
static inline bool device_defers(const Device *device, Nanoseconds now) {
    return device->takes_newest && device->free_at > now;
}

// Takes the request next, and sets its `queue` and `compute`.
void device_take(Device *device, Request *request);

void device_copy(Device *to, const Device *from);

// For one that has `compute`.
void device_archive(Device *device, Archive *archive);
