// One result from those of a cell on several seeds.
#pragma once

#include "json/value.h"

#include <stdint.h>

// `results` is a list, of the seeds from `first_seed` on. Numbers become means with standard
// errors, and all else is that of the first seed with the worst verdict. The arena owns it.
json_t *repeats_merge(Arena *arena, const json_t *results, uint64_t first_seed);
