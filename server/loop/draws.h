// The picks of a drawn delay, for each lane. A draw is made for each step from 0 on, or with `each`
// for each request from -hi on.
#pragma once

#include "base/archive.h"
#include "loop/bookings.h"

typedef struct {
    DelayRule rule;
    size_t lanes;
    int64_t first; // the time of the first draw
    Random random;

    int64_t mask;
    int32_t *states; // [time of the draw & mask][lanes]: which of the values it gave
    int32_t *delays; // [lanes]
    Bookings each;
} DelayDraws;

// The most memory that the scenario's draws take for each lane.
double draws_bytes(const Scenario *scenario);

// Ready for step 0.
DelayDraws draws_open(Arena *arena, const EvaluatorPlan *plan, Paths paths);

// Sets picks[lane] for step n, if the rule draws them. Call it for each step in order. A pick of no
// reply has the delay hi.
void draws_pick(DelayDraws *draws, int64_t n, Pick *picks);

void draws_copy(DelayDraws *to, size_t to_lane, const DelayDraws *from, size_t from_lane);

// For one lane whose last pick was that of step n. After restoring, call draws_rewind.
void draws_archive(DelayDraws *draws, int64_t n, Archive *archive);

// Makes step n the next to be picked.
void draws_rewind(DelayDraws *draws, int64_t n);
