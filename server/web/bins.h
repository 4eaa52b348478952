// A histogram for a page: `Bins` in page/types.d.ts. The width is a power of two, and the bins
// start at a multiple of it, so that the page can bring any two to the same bins exactly.
#pragma once

#include "statistics/histogram.h"
#include "json/value.h"

// A new object, or NULL if nothing was counted.
json_t *bins_json(const Histogram *histogram);
