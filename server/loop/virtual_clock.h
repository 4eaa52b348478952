// Plays the delay rule for one path with no real time: an evaluation takes its `compute`, and a
// reply its injected latency.
#pragma once

#include "loop/device.h"
#include "loop/scheduler.h"

// Evaluates the newest theta for evaluator i's request.
typedef void Evaluate(void *context, size_t i, Request *request, double *reply);

typedef struct {
    Device device;
    Injector link;
    bool has_deferred; // the newest request waits for the device
    int64_t served;    // the last request that was
} VirtualEvaluator;

typedef struct {
    Scheduler *scheduler;
    VirtualEvaluator *evaluators;
    Evaluate *evaluate; // NULL if only the delays are wanted
    void *context;
} VirtualClock;

// For the evaluators from `first` up to `end`, which are whole groups, and which it counts from 0.
// `tables` is from injector_tables. Replies have `width` numbers.
VirtualClock virtual_clock_open(Arena *arena, const Scenario *scenario, size_t first, size_t end,
                                const Nanoseconds *const *tables, Paths path, size_t width);

// Offers request k to each evaluator. Call it for each k from the scenario's first request up to 0,
// and then after each step.
void virtual_clock_send(VirtualClock *clock, int64_t k);

// Makes the next step as soon as it is ready, which sets the scheduler's uses.
void virtual_clock_step(VirtualClock *clock);

// As scheduler_copy.
void virtual_clock_copy(VirtualClock *to, const VirtualClock *from);
