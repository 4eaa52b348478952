// Finds the evaluators: starts them here, dials them, or waits for them to dial in.
#pragma once

#include "coordinator/run.h"

// Whether the evaluator of this stream is started here.
bool placement_is_local(const Placement *placement, size_t stream);

bool placement_open(Run *run, Failure *failure);

// The roles of the evaluators that were not started here, as a new list.
json_t *placement_remote_roles(const Run *run);

// Refuses to go on here with an evaluator whose delays came from another network.
bool placement_check_resumed(const Run *run, const json_t *remote_roles, Failure *failure);

// Takes leave of every evaluator. The loop then runs dry once the children have gone.
void placement_close(Run *run, bool may_resume);
