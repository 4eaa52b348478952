#include "formula/average.h"

#include "base/numbers.h"

#include <math.h>

// Parts of the function's root mean square. Jacobians divide a mean's error by about 1e-4.
static const double EXACT = 1e-9, PANEL_ERROR = 1e-12, ROUNDING = 1e-7;
static const double TOLERABLE = 2e-3; // a part of its deviation
static const double ALIKE_VARIANCES = 0.1;
static const double NOTHING = 1e-14; // what rounding leaves where terms cancel
// Lopsided, so that no panel ends on a round number, where formulas tend to have poles.
static const double LOWEST = -8 - M_1_PI;
enum { FIRST_PANELS = 17, MAX_SPLITS = 5000, DEEPEST = 45, SCATTERED_PAIRS = 1 << 14 };

Average average_make(size_t normals) {
    return (Average){quadrature_make(normals), quadrature_make_check(normals)};
}

typedef struct {
    double mean, mean_square;
} Sums;

static Sums add_up(const Quadrature *rule, Integrand *f, void *context) {
    Sums sums = {0};
    double z[MAX_NORMALS];
    for (size_t point = 0; point < rule->size; point++) {
        double weight = quadrature_point(rule, point, z), value = f(context, z);
        sums.mean += weight * value;
        sums.mean_square += weight * value * value;
    }
    return sums;
}

double average_roughly(const Average *average, Integrand *f, void *context) {
    return add_up(&average->rule, f, context).mean;
}

typedef struct {
    Integrand *f;
    void *context;
    double tolerance;
    int splits_left;
} Refinement;

// Lobatto's seven points include the ends, so no jump can hide beside one.
static double panel(const Refinement *refinement, double low, double width) {
    static const double NODES[] = {
        -1, -0.8302238962785670, -0.4688487934707142, 0, 0.4688487934707142, 0.8302238962785670, 1};
    static const double WEIGHTS[] = {1. / 21,    0.2768260473615659, 0.4317453812098626,
                                     256. / 525, 0.4317453812098626, 0.2768260473615659,
                                     1. / 21};
    double sum = 0;
    for (size_t i = 0; i < COUNT_OF(NODES); i++) {
        double z = low + width * (1 + NODES[i]) / 2;
        sum += WEIGHTS[i] * exp(-z * z / 2) * refinement->f(refinement->context, &z);
    }
    return sum * width / 2 / sqrt(2 * M_PI);
}

// NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST deep
static double refine(Refinement *refinement, double low, double width, double whole, int depth) {
    if (depth == DEEPEST || refinement->splits_left-- <= 0 || !isfinite(whole))
        return NAN;
    double half = width / 2;
    double left = panel(refinement, low, half), right = panel(refinement, low + half, half);
    if (fabs(left + right - whole) <= refinement->tolerance)
        return left + right;
    left = refine(refinement, low, half, left, depth + 1);
    return left + refine(refinement, low + half, half, right, depth + 1);
}

static double integrate(Refinement refinement) {
    double sum = 0;
    for (int i = 0; i < FIRST_PANELS; i++)
        sum += refine(&refinement, LOWEST + i, 1, panel(&refinement, LOWEST + i, 1), 0);
    return sum;
}

double average_checked(const Average *average, Integrand *f, void *context) {
    Sums sums = add_up(&average->rule, f, context);
    if (!average->rule.normals || !isfinite(sums.mean_square))
        return sums.mean;
    Sums check = add_up(&average->check, f, context);
    double gap = fabs(sums.mean - check.mean),
           size = sqrt(fmax(sums.mean_square, check.mean_square));
    if (gap <= EXACT * size + NOTHING)
        return sums.mean;
    double refined = average->rule.normals == 1
                         ? integrate((Refinement){f, context, PANEL_ERROR * size, MAX_SPLITS})
                         : NAN;
    double deviation = sqrt(fmax(sums.mean_square - sums.mean * sums.mean, 0));
    return isnan(refined) && gap <= TOLERABLE * deviation + ROUNDING * size ? sums.mean : refined;
}

// Multiples of the roots of primes fill a cube evenly. Each point comes with its opposite.
static Sums add_scattered(size_t normals, int first, Integrand *f, void *context) {
    static const double PRIMES[MAX_NORMALS] = {2, 3, 5, 7, 11, 13, 17, 19};
    Sums sums = {0};
    for (int i = first; i < first + SCATTERED_PAIRS; i++) {
        double z[2][MAX_NORMALS];
        for (size_t j = 0; j < normals; j++) {
            double radius = sqrt(-2 * log(fmod(i * sqrt(PRIMES[j & ~1U]), 1)));
            z[0][j] = radius * sin(2 * M_PI * (i * sqrt(PRIMES[j | 1]) + (double)(j % 2) / 4));
            z[1][j] = -z[0][j];
        }
        double here = f(context, z[0]), opposite = f(context, z[1]);
        sums.mean += (here + opposite) / (2 * SCATTERED_PAIRS);
        sums.mean_square += (here * here + opposite * opposite) / (2 * SCATTERED_PAIRS);
    }
    return sums;
}

double average_scattered(size_t normals, Integrand *f, void *context) {
    Sums a = add_scattered(normals, 1, f, context),
         b = add_scattered(normals, 1 + SCATTERED_PAIRS, f, context);
    double variance = a.mean_square - a.mean * a.mean, other = b.mean_square - b.mean * b.mean;
    return fabs(variance - other) <= ALIKE_VARIANCES * variance ? (a.mean + b.mean) / 2 : NAN;
}
