// What each evaluator's delay is like, and the fixed one that comes nearest to it.
#pragma once

#include "results/prediction.h"
#include "statistics/histogram.h"

// Fills summaries[the first copy of each group].
void delay_summaries_make(Arena *arena, const Delays *delays, DelaySummary *summaries);

// By the first copy of each group: counts in proportion to how often each delay is used. That of a
// fixed delay is empty.
Histogram *delay_distributions(Arena *arena, const Delays *delays);
