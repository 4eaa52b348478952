// How good theta's mean over the window is: Polyak and Ruppert's average.
#pragma once

#include "equilibria/equilibria.h"
#include "statistics/running_moments.h"

// Over paths. Start one as all zeros.
typedef struct {
    RunningMoments square, loss, accuracy, test_loss, test_accuracy;
} Averaged;

// Takes one path's mean. `mean_field` is the calling thread's.
static inline void averaged_add(Averaged *averaged, const Equilibria *equilibria,
                                MeanField *mean_field, const double *theta) {
    Score score = mean_field_score(mean_field, theta), test = mean_field_test(mean_field, theta);
    running_moments_add(&averaged->square, pow(points_distance(&equilibria->roots, theta), 2));
    running_moments_add(&averaged->loss, score.loss);
    running_moments_add(&averaged->accuracy, score.accuracy);
    running_moments_add(&averaged->test_loss, test.loss);
    running_moments_add(&averaged->test_accuracy, test.accuracy);
}

static inline void averaged_merge(Averaged *total, const Averaged *part) {
    running_moments_merge(&total->square, part->square);
    running_moments_merge(&total->loss, part->loss);
    running_moments_merge(&total->accuracy, part->accuracy);
    running_moments_merge(&total->test_loss, part->test_loss);
    running_moments_merge(&total->test_accuracy, part->test_accuracy);
}
