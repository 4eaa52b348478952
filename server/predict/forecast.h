// How close the loop gets to the root: over the scenario's steps, and in the long run.
#pragma once

#include "results/prediction.h"

// Under the judge's delays, at an equilibrium that can be linearised. Each figure has the effort.
// With `may_estimate`, sample paths stand in where theory has no exact method within it.
Forecast forecast_make(const Judge *judge, const LocalVerdict *local, double effort,
                       bool may_estimate);

enum { FORECAST_MEAN_SQUARE = 1, FORECAST_FLOOR = 2 };

// The same with only these figures.
Forecast forecast_make_some(const Judge *judge, const LocalVerdict *local, double effort,
                            bool may_estimate, unsigned figures);
