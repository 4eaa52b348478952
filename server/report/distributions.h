// The distribution of each delay that the scenario makes vary, on an instant link.
#pragma once

#include "model/scenario.h"

// A new object, with `Bins` for each name that has a curve of its own (digest.h).
json_t *distributions_json(const Scenario *scenario);
