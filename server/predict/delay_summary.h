// What each evaluator's delay is like, and the fixed one that comes nearest to it.
#pragma once

#include "results/prediction.h"

// Fills summaries[the first copy of each group].
void delay_summaries_make(Arena *arena, const Delays *delays, DelaySummary *summaries);
