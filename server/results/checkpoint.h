// The checkpoint file (proto/checkpoint.proto), reached through an Archive.
#pragma once

#include "base/archive.h"
#include "base/arena.h"

typedef struct Checkpoint Checkpoint;

// A checkpoint whose archive gathers state. It points into that state until checkpoint_detach.
Checkpoint *checkpoint_gather(void);

// One whose archive restores state. NULL with STATUS_DONE if the folder has none.
Checkpoint *checkpoint_load(const char *folder, Failure *failure);

Archive *checkpoint_archive(Checkpoint *checkpoint);

// Before restoring: how many sections have this name.
size_t checkpoint_count(const Checkpoint *checkpoint, const char *name);

// Before restoring: leaves out those from the first called `from` up to the next called `until`.
void checkpoint_leave_out(Checkpoint *checkpoint, const char *from, const char *until);

// Copies the state, so that the run can go on. False, and no copy, if that would take much memory.
bool checkpoint_detach(Checkpoint *checkpoint);

// Replaces the folder's checkpoint in one step, once the new one is on the disk.
bool checkpoint_write(Checkpoint *checkpoint, const char *folder, uint64_t telemetry_bytes,
                      Failure *failure);

// After restoring: whether every section fitted, and how much telemetry goes with them.
bool checkpoint_check_restored(const Checkpoint *checkpoint, uint64_t *telemetry_bytes,
                               Failure *failure);

void checkpoint_free(Checkpoint *checkpoint);
