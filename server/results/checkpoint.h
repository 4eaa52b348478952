// The checkpoint file (proto/checkpoint.proto), reached through an Archive.
#pragma once

#include "base/archive.h"
#include "model/scenario.h"

typedef struct Checkpoint Checkpoint;

// The flags of a request, as stored.
enum { REQUEST_ANSWERED = 1, REQUEST_AWAITED = 2, REQUEST_USED = 4, REQUEST_GONE = 8 };

// A checkpoint whose archive gathers state.
Checkpoint *checkpoint_gather(void);

// One whose archive restores a run of this scenario, from any format. NULL with STATUS_DONE if the
// folder has none.
Checkpoint *checkpoint_load(const char *folder, const Scenario *scenario, Failure *failure);

Archive *checkpoint_archive(Checkpoint *checkpoint);

// Replaces the folder's checkpoint in one step, once the new one is on the disk.
bool checkpoint_write(Checkpoint *checkpoint, const char *folder, uint64_t telemetry_bytes,
                      Failure *failure);

// After restoring: whether all fitted and only diagnostics are left, and how much telemetry goes
// with it.
bool checkpoint_check_restored(Checkpoint *checkpoint, uint64_t *telemetry_bytes, Failure *failure);

void checkpoint_free(Checkpoint *checkpoint);
