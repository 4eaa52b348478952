// A mean and a spread that can be built up in parts (Chan, Golub and LeVeque's update).
#pragma once

#include <math.h>
#include <stdbool.h>

typedef struct {
    double count, mean;
    double scatter; // the sum of squared distances from the mean
} RunningMoments;

static inline void running_moments_merge(RunningMoments *total, RunningMoments part) {
    if (part.count == 0)
        return;
    double gap = part.mean - total->mean, share = part.count / (total->count + part.count);
    total->scatter += part.scatter + gap * gap * total->count * share;
    total->mean += gap * share;
    total->count += part.count;
}

static inline void running_moments_add(RunningMoments *running, double value) {
    running_moments_merge(running, (RunningMoments){1, value, 0});
}

static inline double running_moments_mean(RunningMoments running) {
    return running.count > 0 ? running.mean : NAN;
}

static inline double running_moments_deviation(RunningMoments running) {
    return running.count > 1 ? sqrt(running.scatter / (running.count - 1)) : NAN;
}

static inline double running_moments_standard_error(RunningMoments running) {
    return running_moments_deviation(running) / sqrt(running.count);
}

// Whether a few of the values, which are not negative, make up most of their sum. By Kish's
// effective sample size.
static inline bool running_moments_rest_on_few(RunningMoments running) {
    double squared_mean = running.mean * running.mean;
    double effective = running.count / (1 + running.scatter / running.count / squared_mean);
    return effective < fmin(50, running.count / 10);
}
