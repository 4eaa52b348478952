// Telemetry's step records.
#pragma once

#include "base/archive.h"
#include "loop/pick.h"

enum { TELEMETRY_FORMAT = 1, LARGEST_LOGGED_THETA = 16, RECORD_LONGEST_NUMBER = 32 };
#define RECORD_OPENING "{\"type\":\"step\",\"n\":"

// One request's round trip = the network's part + queue + compute + injected.
typedef struct {
    Nanoseconds rtt, queue, compute, injected;
} Trip;

// theta[n], and what the update that made it used. Record 0 has no picks. A pick's list lasts
// until the next record, which is always that of the next step.
typedef struct {
    int64_t n;
    Nanoseconds time;
    double norm, error;
    bool has_score;
    Score score;
    Pick *picks; // [evaluator]
    Trip *trips; // [evaluator], of the newest reply picked
    double theta[LARGEST_LOGGED_THETA];
} StepRecord;

// Takes a run's records in order. What a step points to lasts only for the call.
typedef struct {
    void *context;
    void (*step)(void *context, const StepRecord *record);
    void (*other)(void *context, const json_t *record); // the start, an event or the end
} RecordSink;

static inline Nanoseconds trip_network(const Trip *trip) {
    return trip->rtt - trip->queue - trip->compute - trip->injected;
}

// The most delays that one record's picks can list.
size_t record_list_capacity(const Scenario *scenario);

// The bytes that record_print may need.
size_t record_longest_line(const Scenario *scenario);

// Writes one line of JSON and returns its end. Step records come by the million and hold no text,
// so they alone are printed directly, several times faster than through a tree of values.
char *record_print(const StepRecord *record, const Scenario *scenario, char *line);

// Whether a pick that was read back is one that the rule allows.
bool record_pick_fits(Pick pick, const DelayRule *rule);
