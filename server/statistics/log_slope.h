// The growth rate of a sequence of energies, in bounded memory. Steps fall into equal bins, which
// are merged in pairs whenever they run out.
#pragma once

#include "base/archive.h"
#include "base/arena.h"

enum { LOG_SLOPE_BINS = 1024 };

typedef struct {
    double *bins;     // the log of each bin's summed energy; the last is still filling
    int64_t complete; // bins
    int64_t stride, filled;
    double pending; // energy not yet in the last bin, in units of exp(log_unit)
    double log_unit;
} LogSlope;

typedef struct {
    double rate;   // half the slope of log energy, a step
    double spread; // how far the window's halves are from it
    double least;  // a smaller rate may be only a transient, or part of a turn
} Slope;

LogSlope log_slope_open(Arena *arena);
void log_slope_add(LogSlope *log_slope, double energy);

// From now on energies come divided by exp(log_ratio).
void log_slope_rescale(LogSlope *log_slope, double log_ratio);

// Over the second half of the steps, with the energy summed over the last `memory` of them.
// It takes 16 steps or more, and leaves `least` to the caller.
Slope log_slope_slope(const LogSlope *log_slope, int64_t memory);

void log_slope_archive(LogSlope *log_slope, Archive *archive);
