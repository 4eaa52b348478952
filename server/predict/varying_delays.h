// Characteristic roots say nothing of delays that vary, and neither does their mean: Example 3
// diverges at a fixed 100 steps and converges at 40 to 160. So such delays are played on the
// linearised loop, with no noise, as `simulate` plays them.
#pragma once

#include "stability/growth.h"
#include "stability/linearisation.h"

typedef struct {
    Verdict verdict;
    json_t *delays[MAX_EVALUATORS]; // {min, median, mean, max} of each that varies, or NULL
} VaryingDelays;

// False if the delays stay at those that the linearisation holds. The arena owns the result.
bool varying_delays_play(Arena *arena, const Linearisation *linearisation, double effort,
                         VaryingDelays *result);
