#include "analysis/curves.h"

#include <float.h>
#include <string.h>

// A level smaller than this is rounding error.
static const double TOUCHING = 1e-13;
// The first step, as a share of an ordinary one. Steps then double, to see slow modes.
static const double FIRST_STEP = 1.0 / 4096;
enum { MAX_REFINEMENTS = 60 };

static Complex along(CurvePoint from, CurvePoint to, double omega) {
    if (from.omega == to.omega)
        return to.value;
    return from.value + (to.value - from.value) * ((omega - from.omega) / (to.omega - from.omega));
}

// The point at ω of the curve through two others.
static bool look_between(const Curves *curves, CurvePoint from, CurvePoint to, double omega,
                         CurvePoint *point) {
    *point = (CurvePoint){omega, curves->nearest(curves->context, omega, along(from, to, omega))};
    return !isnan(creal(point->value));
}

static double secant(double from, double from_level, double to, double to_level) {
    return from_level == to_level ? to : from + (to - from) * from_level / (from_level - to_level);
}

CurvePoint curves_estimate(const Curves *curves, const Passage *passage) {
    double omega = secant(passage->left.omega, curves->level(passage->left.value),
                          passage->right.omega, curves->level(passage->right.value));
    return (CurvePoint){omega, along(passage->left, passage->right, omega)};
}

// Regula falsi with Anderson and Björck's scaling of the end that stays.
bool curves_refine(const Curves *curves, const Passage *passage, CurvePoint *point) {
    CurvePoint kept = passage->left, latest = passage->right;
    double kept_level = curves->level(kept.value), latest_level = curves->level(latest.value);
    for (int i = 0; i < MAX_REFINEMENTS; i++) {
        double omega = secant(kept.omega, kept_level, latest.omega, latest_level);
        if (fabs(omega - latest.omega) <= 1e-13 * omega) {
            *point = (CurvePoint){omega, along(kept, latest, omega)};
            return fabs(latest_level) < 1e-6;
        }
        if (!look_between(curves, kept, latest, omega, point))
            return false;
        double level = curves->level(point->value);
        if ((level > 0) != (latest_level > 0)) {
            kept = latest;
            kept_level = latest_level;
        } else {
            double shrink = 1 - level / latest_level;
            kept_level *= shrink > 0 ? shrink : 0.5;
        }
        latest = *point;
        latest_level = level;
    }
    return false;
}

static void report(Curves *curves, CurvePoint left, CurvePoint right, int direction) {
    Passage passage = {left, right, direction};
    if (!curves->matters || curves->matters(curves->context, curves_estimate(curves, &passage)))
        curves->found(curves, &passage);
}

// How much nearer the level than the middle point the curve may come: well over what the parabola
// through the three points does.
static double possible_drop(const Curves *curves, CurvePoint left, CurvePoint middle,
                            CurvePoint right) {
    double level = curves->level(middle.value);
    double before = middle.omega - left.omega, after = right.omega - middle.omega;
    double fall = fabs(curves->level(left.value) - level) / before;
    double rise = fabs(curves->level(right.value) - level) / after;
    double widest = fmax(before, after);
    return (fall + rise) / (before + after) * widest * widest;
}

// Three points on one side of the level, the middle one nearest to it: a golden-section search
// shows whether the curve passes through and back, touches, or stays clear.
static void examine_dip(Curves *curves, CurvePoint left, CurvePoint middle, CurvePoint right) {
    int side = curves->level(middle.value) > 0 ? 1 : -1;
    double depth = side * curves->level(middle.value);
    while (right.omega - left.omega > 1e-9 * right.omega) {
        if (depth > TOUCHING && depth > possible_drop(curves, left, middle, right))
            return;
        bool rightwards = right.omega - middle.omega > middle.omega - left.omega;
        CurvePoint *far = rightwards ? &right : &left, *near = rightwards ? &left : &right, inner;
        double omega = middle.omega + 0.381966 * (far->omega - middle.omega);
        if (!look_between(curves, middle, *far, omega, &inner))
            return;
        double inner_depth = side * curves->level(inner.value);
        if (inner_depth < -TOUCHING) {
            report(curves, left, inner, side);
            report(curves, inner, right, -side);
            return;
        }
        if (inner_depth < depth) {
            *near = middle;
            middle = inner;
            depth = inner_depth;
        } else {
            *far = inner;
        }
    }
    if (depth <= TOUCHING)
        report(curves, middle, middle, 0);
}

static void examine(Curves *curves, CurvePoint oldest, CurvePoint middle, CurvePoint newest) {
    double before = curves->level(oldest.value), level = curves->level(middle.value);
    double after = curves->level(newest.value), side = level > 0 ? 1 : -1;
    // A curve that starts on the level has not passed through it.
    if (middle.omega == 0 && fabs(level) <= TOUCHING)
        return;
    if ((level > 0) != (after > 0))
        report(curves, middle, newest, (int)side);
    else if (!curves->skips_dips && side * level < side * before && side * level <= side * after &&
             (!curves->matters || curves->matters(curves->context, middle)))
        examine_dip(curves, oldest, middle, newest);
}

static void swap(Complex *values, int i, int j) {
    Complex value = values[i];
    values[i] = values[j];
    values[j] = value;
}

// Orders the values so that each continues its curve: each curve takes the nearest one left, and
// then pairs swap while that brings them nearer.
static void match(int count, const Complex *expected, Complex *values) {
    for (int i = 0; i < count; i++) {
        int nearest = i;
        double least = INFINITY;
        for (int j = i; j < count; j++)
            if (squared_modulus(values[j] - expected[i]) < least) {
                least = squared_modulus(values[j] - expected[i]);
                nearest = j;
            }
        swap(values, i, nearest);
    }
    for (bool swapped = true; swapped;) {
        swapped = false;
        for (int i = 0; i < count; i++)
            for (int j = i + 1; j < count; j++)
                if (creal((expected[i] - expected[j]) * conj(values[i] - values[j])) < 0) {
                    swap(values, i, j);
                    swapped = true;
                }
    }
}

bool curves_sweep(Curves *curves) {
    Arena arena = {0};
    int count = curves->count;
    Complex *oldest = arena_new(&arena, Complex, 4 * count), *middle = oldest + count;
    Complex *newest = middle + count, *expected = newest + count;
    double omegas[3] = {0}, next = FIRST_STEP * curves->sample(curves->context, 0, newest);
    memcpy(middle, newest, count * sizeof *newest);
    // One sample more, so that a dip at the very end has a point on either side.
    while (omegas[1] < curves->end && !isnan(next)) {
        memmove(oldest, middle, 2 * count * sizeof *oldest);
        omegas[0] = omegas[1];
        omegas[1] = omegas[2];
        omegas[2] = next;
        next = curves->sample(curves->context, omegas[2], newest);
        if (isnan(next))
            break;
        next = fmin(next, 2 * omegas[2]);
        for (int j = 0; j < count; j++)
            expected[j] = along((CurvePoint){omegas[0], oldest[j]},
                                (CurvePoint){omegas[1], middle[j]}, omegas[2]);
        match(count, expected, newest);
        for (int j = 0; j < count; j++)
            examine(curves, (CurvePoint){omegas[0], oldest[j]}, (CurvePoint){omegas[1], middle[j]},
                    (CurvePoint){omegas[2], newest[j]});
    }
    arena_free(&arena);
    return !isnan(next);
}
