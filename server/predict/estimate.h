// Sample paths in place of theory, where it has no exact method. They have a seed of their own.
#pragma once

#include "ensemble/sample.h"
#include "results/prediction.h"

// As many paths of the scenario as the effort allows, up to `most`. A trace is started at each of
// its places in turn. False if they would be too few.
bool estimate_sample(Arena *arena, const Judge *judge, const Linearisation *linearisation,
                     Scenario scenario, size_t most, double effort, Sample *sample);

MeanSquareFigure estimate_mean_square(const Judge *judge, const LocalVerdict *local, double effort);

// Of theta's mean over the window.
MeanSquareFigure estimate_averaged(const Judge *judge, const LocalVerdict *local, double effort);

// For a loop whose rms error falls at this rate.
MeanSquareFigure estimate_floor(const Judge *judge, const LocalVerdict *local, double effort);
