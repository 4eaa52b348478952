// Recorded round trips. A format is recognised by its structure and read into probes, which are
// then laid out as the places that latency is played from.
#pragma once

#include "model/scenario.h"

// Of a round trip, an outage and an interval.
#define LONGEST_IN_TRACE (3600 * SECOND)
enum { MAX_TRACE_PLACES = 10000000 };

typedef struct {
    const char *evaluator; // whose round trips to take from telemetry
    const char *column;    // a name, a number from 1, or NULL
    Nanoseconds unit;      // of bare numbers, or 0
    Nanoseconds interval;  // between probes, or 0
    bool is_by_request;    // a probe a request, whatever times the file has
    Nanoseconds tick;      // how far apart requests are taken to be
} TraceRequest;

// Sets the latency's trace, interval and summary. It may change `text`.
bool trace_parse(Arena *arena, char *text, const TraceRequest *request, Latency *latency,
                 Failure *failure);

// The same as lagloop 0.2.0 read it, for the runs that it stored. It has no column and no unit.
bool trace_parse_old(Arena *arena, char *text, const TraceRequest *request, Latency *latency,
                     Failure *failure);
