#pragma once

#include "coordinator/run.h"

// Makes steps, waiting between them as the schedule says, until the run is complete or stopped.
void stepping_run(Run *run);
