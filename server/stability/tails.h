// Whether sample paths can be trusted to show a mean square, or would miss the bursts that carry
// it.
#pragma once

#include "stability/verdict.h"
#include "statistics/running_moments.h"

// `squares` has each path's mean square over the second half of the scenario's steps.
bool tails_hide_mean(const Judge *judge, const LocalVerdict *local, const Scenario *scenario,
                     RunningMoments squares);
