// Finds the evaluators: starts them here, dials them, or waits for them to dial in.
#pragma once

#include "coordinator/run.h"

bool placement_open(Run *run, Failure *failure);

// Takes leave of every evaluator. The loop then runs dry once the children have gone.
void placement_close(Run *run, bool may_resume);
