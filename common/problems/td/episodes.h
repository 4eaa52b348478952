// A finite chain may run in episodes, each from `initial` to a state that only leads to itself.
#pragma once

#include "td/chain.h"

// Reads `episodic`, and returns what Chain.ends should be. `is_filled` is as in Site.
const bool *episodes_read(Field problem, const Chain *chain, bool is_filled);

// Refuses a discount of 1 unless every episode is sure to end.
void episodes_check_ending(Field discount, const Chain *chain);
