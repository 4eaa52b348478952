// Example 3 on three processes: stable, unstable, and stable again with more latency.
#pragma once

#include "coordinator/coordinator.h"
#include "scenarios/source.h"

typedef struct {
    const char *const *overrides; // on top of the demo's scenario; latencies follow the tick
    size_t override_count;
    RunOptions run; // each run goes into a folder of its own under this one's
    void (*finished)(void *context, const json_t *run); // gets run.watcher's context
} DemoOptions;

// {folder, runs}: each run's end record, with its `latency` in seconds, `delay` rule and `folder`.
json_t *demo_run(Arena *arena, const DemoOptions *options, Failure *failure);

// The first of those runs without an end, on a live page: see lecture_give.
json_t *demo_live(Arena *arena, const DemoOptions *options, Failure *failure);
