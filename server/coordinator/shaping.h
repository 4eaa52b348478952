// Whether a run's latency is injected, or real under netem.
#pragma once

#include "coordinator/run.h"

// A new run goes by --netem, and a resumed one by its start record. Refuses what that way cannot
// do.
bool shaping_choose(Run *run, const json_t *start_record, Failure *failure);

// Adds what netem counted to each evaluator's part of the end record.
void shaping_put_figures(const Run *run, json_t *end);
