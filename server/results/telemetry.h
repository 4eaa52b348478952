// Writes telemetry.jsonl and checkpoints on threads of their own. The queue to them is bounded and
// drops nothing: when it is full, the caller waits.
#pragma once

#include "results/checkpoint.h"
#include "results/record.h"

typedef struct Telemetry Telemetry;

// Creates the folder's telemetry file, or opens the one there. The result holds the folder's lock
// until it is closed.
int telemetry_lock(const char *folder, bool create, Failure *failure);

// Takes that descriptor, and writes from `offset` on, cutting off what was there.
// If `sink` has callbacks, it gets each record too, on the writing thread.
Telemetry *telemetry_open(Arena *arena, int fd, uint64_t offset, const char *folder,
                          const Scenario *scenario, RecordSink sink, Failure *failure);

// The next record, with a copy of picks[evaluator] unless that is NULL. The caller fills in the
// rest before its next call.
StepRecord *telemetry_add_step(Telemetry *telemetry, const Pick *picks);

// These take their argument over. A checkpoint is written after everything added before it.
void telemetry_add(Telemetry *telemetry, json_t *record);
void telemetry_add_checkpoint(Telemetry *telemetry, Checkpoint *checkpoint);

// Whether the last checkpoint is done with. It must be before another is added.
bool telemetry_has_saved(Telemetry *telemetry, bool waits);

// Lets the thread have what was added, and reports whether all writes so far went well.
// After a failed write the file still ends with a whole line.
bool telemetry_flush(Telemetry *telemetry, Failure *failure);

bool telemetry_close(Telemetry *telemetry, Failure *failure);
