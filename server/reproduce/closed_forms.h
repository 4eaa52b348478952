// The papers' closed forms, and the little numerics that the claims need. Nothing here uses the
// analysis or the loop, so that it can check them.
#pragma once

#include <math.h>
#include <stddef.h>

// Where `function` changes sign between the two ends, by bisection. NaN if it does not.
double closed_form_root(double (*function)(double x, double parameter), double parameter,
                        double low, double high);

// The least-squares slope of log y against log x.
double closed_form_slope(const double *x, const double *y, size_t count);

// Example 2 with κ = 1: α∘, and the delay d₂ at which it equals `alpha` when d₁ = 1.
double closed_form_critical_alpha(double d1, double d2);
double closed_form_critical_delay(double alpha);

// The larger, or NaN if either is: fmax would hide a measurement that failed.
double closed_form_worst(double a, double b);
