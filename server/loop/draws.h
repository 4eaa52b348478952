// The picks of a drawn delay, for each lane. A draw is made for each step from 0 on, or with `each`
// for each request from -hi on.
#pragma once

#include "base/archive.h"
#include "loop/pick.h"

typedef struct {
    DelayRule rule;
    size_t lanes;
    int64_t first; // the time of the first draw
    Random random;

    // Rings of [time & mask][lanes]. With `each`, a step's replies form a linked list of delays
    // that ends with NO_REPLY, so that a step costs the same however far apart lo and hi are.
    int64_t mask;
    int32_t *states; // by the time of the draw: which of the values it gave
    int32_t *newest; // by step
    int32_t *older;  // by request
    int32_t *lists;  // for the picks, [step & 1][lanes][pick_list_capacity]
} DelayDraws;

// The most memory that the scenario's draws take for each lane.
double draws_bytes(const Scenario *scenario);

// Ready for step 0.
DelayDraws draws_open(Arena *arena, const EvaluatorPlan *plan, Paths paths);

// Sets picks[lane] for step n, if the rule draws them. Call it for each step in order. A pick of no
// reply has the delay hi.
void draws_pick(DelayDraws *draws, int64_t n, Pick *picks);

void draws_copy_lane(DelayDraws *draws, size_t from, size_t to);

// For one lane whose last pick was that of step n. After restoring, call draws_rewind.
void draws_archive(DelayDraws *draws, int64_t n, Archive *archive);

// Makes step n the next to be picked.
void draws_rewind(DelayDraws *draws, int64_t n);
