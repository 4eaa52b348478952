// How the copies of a group differ from their mean, after the gain. Second moments need only the
// sum of the deviations' products, and a few others can have the same sum however many the copies
// are.
#pragma once

#include "moments/random_loop.h"
#include "stability/linearisation.h"

// The copies must differ.
bool deviations_are_affordable(const LinearGroup *group);

const Deviation *deviations_find(Arena *arena, const Linearisation *linearisation,
                                 const LinearGroup *group, bool has_offsets, size_t *count);
