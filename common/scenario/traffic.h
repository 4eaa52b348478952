// Reads which requests an evaluator gets, and how its replies travel: `requests`, `late` and
// `transport`.
#pragma once

#include "model/scenario.h"

// With its fields and DTLS, that fits a packet of 1,400 bytes.
enum { LARGEST_DATAGRAM_THETA = 160 };

// Adds them to the plan's delay. Its model and latency must have been read.
void traffic_read(Field evaluator, EvaluatorPlan *plan);
