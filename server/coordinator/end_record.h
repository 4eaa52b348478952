// A run's end record.
#pragma once

#include "coordinator/run_verdict.h"

// `why` says how a run that is not complete ended.
json_t *end_record(Progress *progress, const RunVerdict *judged, const Failure *why);
