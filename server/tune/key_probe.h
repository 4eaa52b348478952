// Learns from the scenario's own reader what a key takes, so that no list of keys is kept here.
#pragma once

#include "tune/variants.h"

// Gives the variants these keys, of which `range` and `option` are set. Refuses a key that does not
// exist, is not one number, or takes no value in its range.
bool keys_probe(Arena *arena, Variants *variants, Key *keys, size_t count, Failure *failure);
