// Finds the evaluators: starts them here, dials them, or waits for them to dial in.
#pragma once

#include "coordinator/run.h"

// Refuses more evaluators than a run, or this machine, can have links to.
bool placement_check_size(const Run *run, Failure *failure);

// False once the run has a failure.
bool placement_open(Run *run);

// Takes leave of every evaluator. The loop then runs dry once the children have gone.
void placement_close(Run *run, bool may_resume);
