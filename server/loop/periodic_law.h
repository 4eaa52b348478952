// The laws of delays in which nothing is random, found by playing the rule until its state repeats.
#pragma once

#include "loop/delay_law.h"

// For a scenario with one copy of each evaluator, whose lanes would not differ. Replaces each of
// laws[evaluator] that is LAW_OTHER by a fixed delay or a cycle, if that is short enough.
void periodic_laws_find(Arena *arena, const Scenario *scenario, DelayLaw *laws);
