// Two connected sockets of an evaluator's transport, over a veth pair between two namespaces of
// their own, with netem on what the evaluator sends.
#pragma once

#include "model/scenario.h"
#include "netem/namespaces.h"

enum { WIRE_DESCRIPTORS = 4 }; // that one keeps open, beside its ends

typedef struct Wire Wire;

// The caller owns ends[side]. The arena must outlive the wire.
Wire *wire_open(Arena *arena, const Scenario *scenario, const EvaluatorPlan *plan, int ends[SIDES],
                Failure *failure);

// Gives netem the words for the plan's latency as it now is. Packets on their way keep the delay
// that they had.
bool wire_change(Wire *wire, const EvaluatorPlan *plan, Failure *failure);

// A new object: the `words` that tc was given, and the `packets` and `drops` that netem counted.
json_t *wire_figures(const Wire *wire);

// The namespaces go once the ends are closed too.
void wire_close(Wire *wire);
