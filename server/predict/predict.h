// What theory says about a scenario. Nothing is printed or shared, so threads may each make their
// own.
#pragma once

#include "predict/fixed_loop.h"

// In place of a delay to search up to.
enum {
    UP_TO_NO_SEARCH = -1, // leaves out stable delays and step sizes, windows and crossings
    UP_TO_ALL_WINDOWS = -2,
};

// Moves the loop to the equilibrium that the verdict is about.
Prediction predict_loop(Arena *arena, FixedLoop *fixed, int64_t up_to);

// Where the path with no noise ends, or if that is on a saddle, where real ones do.
PathEnds predict_ends(const Judge *judge);

// Beside a run or an ensemble: the exact figures that take only a moment.
typedef struct {
    LocalVerdict verdict;
    Forecast forecast;
} QuickPrediction;

// For the judge's delays, with the verdict that they were given; or if `delays` is set, for those.
// False if the loop cannot be linearised.
bool predict_beside(const Judge *judge, const Verdict *verdict, const int64_t *delays,
                    QuickPrediction *expectation);
