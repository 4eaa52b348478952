// Counts the delays in a group's picks, and the uses of a reply that was used before.
#pragma once

#include "loop/pick.h"
#include "loop/reply_counts.h"

typedef struct {
    size_t copies, lanes, counted;
    int64_t reach, reused;
    int64_t *by_delay; // uses, up to `reach`
    bool goes_back;    // to an older reply
    size_t words;      // a power of two, or 0 if no reply can be used twice
    // [copy][lane][words]: the last request that was used; or if it goes back, a ring with a bit
    // for each request.
    uint64_t *marks;
} UseTally;

// For picks[copy][lanes], of which the first `counted` lanes matter.
UseTally use_tally_open(Arena *arena, const EvaluatorPlan *plan, size_t lanes, size_t counted);

void use_tally_add(UseTally *tally, int64_t n, const Pick *picks);

// Adds what it has counted, so many times, to `used` and `reused`.
void use_tally_report(const UseTally *tally, int64_t times, ReplyCounts *counts);
