// A mean and a spread that can be built up in parts (Chan, Golub and LeVeque's update).
#pragma once

#include <math.h>

typedef struct {
    double count, mean;
    double scatter; // the sum of squared distances from the mean
} Tally;

static inline void tally_merge(Tally *total, Tally part) {
    if (part.count == 0)
        return;
    double gap = part.mean - total->mean, share = part.count / (total->count + part.count);
    total->scatter += part.scatter + gap * gap * total->count * share;
    total->mean += gap * share;
    total->count += part.count;
}

static inline void tally_add(Tally *tally, double value) {
    tally_merge(tally, (Tally){1, value, 0});
}

static inline double tally_mean(Tally tally) {
    return tally.count > 0 ? tally.mean : NAN;
}

static inline double tally_deviation(Tally tally) {
    return tally.count > 1 ? sqrt(tally.scatter / (tally.count - 1)) : NAN;
}

static inline double tally_standard_error(Tally tally) {
    return tally_deviation(tally) / sqrt(tally.count);
}
