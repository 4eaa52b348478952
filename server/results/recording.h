// Reads a run's telemetry back, a record at a time.
#pragma once

#include "results/lines.h"
#include "results/record_reader.h"

typedef struct {
    const char *path;
    json_t *start;
    uint64_t start_bytes; // where the start record ends
    Lines *lines;
    Roster roster;
    RecordReader *reader;
    json_t *record; // the last one read, or NULL if that is `step`
    const StepRecord *step;
} Recording;

// The record that opens the telemetry. The scenario's delays must have their bounds.
json_t *recording_start_record(const Scenario *scenario);

// Reads up to the start record. The arena owns the result.
Recording *recording_open(Arena *arena, const char *folder, Failure *failure);

// From now on, steps have a pick for each of this scenario's evaluators.
void recording_expect(Arena *arena, Recording *recording, const Scenario *scenario);

// Reads the next record. At the end it is false with STATUS_DONE; a last line that a crash tore
// counts as the end.
bool recording_next(Recording *recording, Failure *failure);

// Gives `sink` the start record and all that follow.
bool recording_pour(Recording *recording, RecordSink sink, Failure *failure);

bool record_is(const json_t *record, const char *type);
bool record_is_event(const json_t *record, const char *event);

// The end record, or NULL if the telemetry has none. It reads only the tail.
json_t *recording_end(Arena *arena, const Recording *recording);

// The scenario of a start record in the file `path`, with the delay bounds that the run had.
// Refuses if a file that it names has changed. A replay needs no latency, and so no trace file.
bool recording_scenario(Arena *arena, const json_t *start, const char *path, bool with_latency,
                        Scenario *scenario, Failure *failure);
