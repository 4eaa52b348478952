// A run's end record.
#pragma once

#include "coordinator/run_verdict.h"
#include "results/scores_json.h"

// `why` says how a run that is not complete ended.
json_t *end_record(Progress *progress, const RunVerdict *judged, const HeldOut *held_out,
                   const Failure *why);
