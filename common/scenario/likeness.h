// What two readings of a scenario have in common, so that work on one can serve the other. Their
// documents are compared once formulas are worked out, so a parameter counts as the keys that use
// it. A key that is not listed here as harmless counts as a difference.
#pragma once

#include "model/scenario.h"

// The problem, its data and the start are the same. The evaluators' timing, gains and noise need
// not be.
bool scenario_has_same_problem(const Scenario *one, const Scenario *other);

// So is each evaluator's mean reply, with its gain.
bool scenario_has_same_replies(const Scenario *one, const Scenario *other);

// The keys that make the delays and their weights are the same, whatever the problem.
bool scenario_has_same_timing(const Scenario *one, const Scenario *other);
