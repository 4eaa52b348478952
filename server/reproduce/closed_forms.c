#include "reproduce/closed_forms.h"

#include <stdbool.h>

enum { HALVINGS = 60 };

double closed_form_root(double (*function)(double x, double parameter), double parameter,
                        double low, double high) {
    bool rises = function(low, parameter) < 0;
    if (rises == (function(high, parameter) < 0))
        return NAN;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        *((function(middle, parameter) < 0) == rises ? &low : &high) = middle;
    }
    return low;
}

double closed_form_slope(const double *x, const double *y, size_t count) {
    double centre = 0, covariance = 0, variance = 0;
    for (size_t i = 0; i < count; i++)
        centre += log(x[i]) / (double)count;
    for (size_t i = 0; i < count; i++) {
        double offset = log(x[i]) - centre;
        covariance += offset * log(y[i]);
        variance += offset * offset;
    }
    return covariance / variance;
}

static double sinc_less(double x, double level) {
    return sin(x) / x - level;
}

double closed_form_critical_alpha(double d1, double d2) {
    return 1 / (d1 * sinc_less(M_PI / (1 + d2 / d1), 0));
}

double closed_form_critical_delay(double alpha) {
    return M_PI / closed_form_root(sinc_less, 1 / alpha, 1e-9, M_PI) - 1;
}

double closed_form_worst(double a, double b) {
    return a > b || isnan(a) ? a : b;
}
