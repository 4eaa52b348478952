// The latency to add to each round trip. As in netem, jitter is uniform, or comes from a table of
// quantiles with deviation 1 that is cut off at 4, and the total is never negative.
// Path 0 plays a trace from its top, and every other path from a place drawn for it, or in turn.
// With probability `correlation` a request repeats the jitter of the one before. That gives this
// correlation between neighbours and leaves the distribution as it is.
#pragma once

#include "base/archive.h"
#include "model/scenario.h"

enum { JITTER_BITS = 20, TABLE_BITS = 12 };

typedef struct {
    Latency latency;
    const Nanoseconds *table; // the jitter at each quantile, or NULL for uniform
    int64_t first_request;
    Random random;
    int64_t *quantiles; // of the request before, [lanes]
    size_t *offsets;    // where each lane starts in the trace
} Injector;

// For injector_open, which may share one table among threads. NULL if none is needed.
const Nanoseconds *injector_table(Arena *arena, const Latency *latency);

// One for each evaluator.
const Nanoseconds *const *injector_tables(Arena *arena, const Scenario *scenario);

Injector injector_open(Arena *arena, const EvaluatorPlan *plan, const Nanoseconds *table,
                       Paths paths);

// added[lane] for request k, which went out at sent[lane]. Call for each request in order.
void injector_draw(Injector *injector, int64_t k, const Nanoseconds *sent, Nanoseconds *added);

void injector_copy_lane(Injector *injector, size_t from, size_t to);
void injector_archive(Injector *injector, Archive *archive);

// The chance that a request's latency is under `time`, if it has no trace.
double latency_chance_under(const Latency *latency, const Nanoseconds *table, Nanoseconds time);

// The least and the most that is ever added as the latency stands.
typedef struct {
    Nanoseconds least, most;
} LatencyRange;

LatencyRange latency_range(const Latency *latency, const Nanoseconds *table);

// A bound that needs no table, and allows for steering.
Nanoseconds latency_longest(const Latency *latency);
bool latency_is_steady(const Latency *latency);

// Refuses words such as `loss`, which injected latency cannot honour.
bool latency_check_injectable(const Scenario *scenario, Failure *failure);
