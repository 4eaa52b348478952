// Follows a matrix's eigenvalues as the frequency ω rises, and finds where they pass through a
// level. Roots reach the imaginary axis only there, whether the delay or the step size is varied.
#pragma once

#include "analysis/dense.h"

typedef struct {
    double omega;
    Complex value;
} CurvePoint;

// Two points on one curve, either side of the level.
typedef struct {
    CurvePoint left, right;
    int direction; // 1 if the curve falls through the level, −1 if it rises, 0 if it only touches
} Passage;

typedef struct Curves Curves;
struct Curves {
    int count;
    double end; // of the sweep; `found` may lower it
    void *context;
    // Writes the values at ω in any order. Returns the next ω to look at, or NaN on failure.
    double (*sample)(void *context, double omega, Complex *values);
    // The one value at ω that is nearest the guess, or NaN on failure.
    Complex (*nearest)(void *context, double omega, Complex guess);
    // The signed distance from the level, where a change of 1 is large.
    double (*level)(Complex value);
    // Whether a passage near this point could matter. NULL if all do.
    bool (*matters)(void *context, CurvePoint point);
    void (*found)(Curves *curves, const Passage *passage);
    bool skips_dips; // a rough sweep, which takes no samples between those that `sample` asks for
};

// From ω = 0 to the first sample past `end`. False if a sample failed.
bool curves_sweep(Curves *curves);

// Where the passage meets the level, by linear interpolation.
CurvePoint curves_estimate(const Curves *curves, const Passage *passage);

// The same to full precision. False if the two points turn out not to be on one curve.
bool curves_refine(const Curves *curves, const Passage *passage, CurvePoint *point);
