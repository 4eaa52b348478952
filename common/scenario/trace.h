// The keys of a latency that is a trace.
#pragma once

#include "model/scenario.h"

#define TRACE_KEYS "trace", "column", "unit", "interval", "dialect"

// `name` is the evaluator's. The scenario has its tick and files so far.
Latency trace_read(Field latency, const char *name, const Site *site, const Scenario *scenario);
