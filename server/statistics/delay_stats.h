// Delay statistics count each use of each reply.
#pragma once

#include "loop/pick.h"
#include "statistics/histogram.h"

// Counts the pick of `times` steps.
static inline void delay_stats_add(Histogram *delays, Pick pick, int64_t times) {
    for (int32_t j = 0; j < pick.count; j++)
        histogram_add(delays, pick_delay(pick, j), times);
}
