// The amplitude and the period of a path that circles an unstable equilibrium.
//
// The second quarter of the steps picks the component that varies most, and a level on each side of
// its mean. In the window, a cycle ends when it rises past the upper level after it was under the
// lower one, so that noise does not split a cycle.
#pragma once

#include "base/archive.h"
#include "model/scenario.h"
#include "statistics/running_moments.h"

typedef struct CycleMeter CycleMeter;

// Whether the loop can have a limit cycle that a verdict can show.
bool cycles_are_possible(const Scenario *scenario);

CycleMeter *cycle_meter_open(Arena *arena, const Scenario *scenario, size_t lanes);

// Takes theta[n], for n = 0, 1, ... in turn.
void cycle_meter_observe(CycleMeter *meter, int64_t n, const double *theta);

// A checkpoint of step n may lack it, and then it finds no cycle.
void cycle_meter_archive(CycleMeter *meter, int64_t n, Archive *archive);

// Over paths that ended by an unstable equilibrium. Start one as all zeros.
typedef struct {
    size_t paths;
    const char *reason; // why one of them has no lasting cycle
    size_t component;   // that was measured in the first that has one
    RunningMoments amplitude, period, period_deviation; // of those that have
} Cycles;

// Adds a lane that made all its steps, by an equilibrium that has this growth.
void cycles_add(Cycles *cycles, const CycleMeter *meter, size_t lane, double growth);

void cycles_merge(Cycles *total, const Cycles *part);

// Why most of the paths cannot be said to cycle, or NULL.
const char *cycles_doubt(const Cycles *cycles);
