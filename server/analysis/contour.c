#include "analysis/contour.h"

#include <float.h>

// A step keeps E = Δ(s)⁻¹·Δ(s + ih) − I under this in the Frobenius norm. Then I + E is regular,
// and log det(I + E) is within −log(1 − 0.9) − 0.9 < π of trace E, which settles its branch.
static const double LARGEST_CHANGE = 0.9;

// At a defective root the steps shrink with the square of the distance, and would never pass.
static const double CRAWL = 1e-3;
enum { LONGEST_CRAWL = 20000 };

typedef struct {
    double omega;
    Complex determinant, correction;
    double rough_turn; // of the determinant since the point before, to within π
    double safe_step;
} Point;

Complex contour_correction(const CharacteristicMatrix *delta) {
    int n = delta->size;
    Complex trace_of_square = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            trace_of_square += delta->slope[i * n + j] * delta->slope[j * n + i];
    return complex_trace(n, delta->slope) / trace_of_square;
}

// Two bounds on ‖E‖ hold, h·rate and h·slope + h²·curvature/2. The second is the better one at
// a double root, where the parts of the slope cancel.
static double safe_step(const CharacteristicMatrix *delta) {
    int n = delta->size;
    const Line *line = &delta->line;
    double rate = sqrt(complex_square(n, delta->inverse)) * line->steepest;
    double curvature = delta->discrete ? rate : 0;
    for (int i = 0; i < delta->lag_count; i++) {
        double delay = delta->lags[i].delay;
        double lag_rate = delay * line->weight[i] * sqrt(delta->solved_square[i]);
        rate += lag_rate;
        curvature += delay * lag_rate;
    }
    double slope = sqrt(complex_square(n, delta->slope));
    double second_rate = (slope + sqrt(slope * slope + 2 * LARGEST_CHANGE * curvature)) / 2;
    return LARGEST_CHANGE / (second_rate < rate ? second_rate : rate);
}

// trace Δ(s)⁻¹·Δ(s′), where s was solved last and s′ was set last. It is trace E + p.
static Complex trace_of_ratio(const CharacteristicMatrix *delta) {
    Complex trace = delta->phi * complex_trace(delta->size, delta->inverse);
    for (int i = 0; i < delta->lag_count; i++)
        trace -= delta->weight[i] * delta->solved_trace[i];
    return trace;
}

static bool visit(CharacteristicMatrix *delta, double omega, Point *point) {
    const Line *line = &delta->line;
    characteristic_set_frequency(delta, omega);
    *point = (Point){.omega = omega, .rough_turn = cimag(trace_of_ratio(delta))};
    point->determinant = characteristic_solve(delta);
    if (point->determinant == 0)
        return false;
    point->correction = contour_correction(delta);
    point->safe_step = safe_step(delta);
    return point->safe_step > 8 * DBL_EPSILON * (omega + fabs(line->sigma)) &&
           point->safe_step > DBL_EPSILON * line->reach / (1 + line->reach * delta->longest_delay);
}

static double turn_between(const Point *from, const Point *to) {
    double turn = carg(to->determinant * conj(from->determinant));
    double surprise = to->rough_turn - turn;
    return fabs(surprise) < M_PI ? turn : turn + 2 * M_PI * round(surprise / (2 * M_PI));
}

void seeds_add(Seeds *seeds, Seed seed) {
    int place = seeds->count < seeds->capacity ? seeds->count++ : seeds->capacity;
    for (; place > 0 && seeds->items[place - 1].promise < seed.promise; place--)
        if (place < seeds->capacity)
            seeds->items[place] = seeds->items[place - 1];
    if (place < seeds->capacity)
        seeds->items[place] = seed;
}

static void offer_seed(Seeds *seeds, const CharacteristicMatrix *delta, double sigma,
                       const Point *point) {
    double distance = modulus(point->correction);
    // A guess on the real axis would stay there, so it is lifted off.
    Complex guess =
        CMPLX(sigma, point->omega > 0 ? point->omega : distance / 8) - point->correction;
    double doubt = distance * fmin(1.5, 16 * distance * delta->longest_delay);
    if (seeds && isfinite(squared_modulus(guess)))
        seeds_add(seeds, (Seed){guess, creal(guess) - doubt});
}

// Past the line's reach, det Δ = φ^p · Π(1 − λ_j/φ) with every |λ_j| < |φ|, so the rest of the
// contour follows from principal arguments at the last point.
static double closing_angle(CharacteristicMatrix *delta, const Point *last) {
    int n = delta->size;
    if (delta->discrete && last->omega >= M_PI)
        return n * M_PI;
    if (!characteristic_eigenvalues(delta, characteristic_combine(delta)))
        return NAN;
    // Momentum turns φ by the angle of z − β, less that of z.
    double lag =
        delta->inertia > 0 ? carg(1 + (1 + delta->inertia) * delta->rise) - last->omega : 0;
    double angle = n * (carg(delta->rise) + lag);
    for (int j = 0; j < n; j++)
        angle += carg(1 - delta->eigenvalues[j] / delta->phi);
    return angle;
}

int64_t contour_count(CharacteristicMatrix *delta, double sigma, Seeds *seeds) {
    double reach = characteristic_set_line(delta, sigma);
    double end = characteristic_frequency_at(delta, 1.01 * reach), turned = 0;
    Point points[2], *here = points, *next = points + 1;
    bool clear = visit(delta, 0, here), approaching = true;
    for (int crawled = 0; clear && here->omega < end;) {
        double omega = here->omega + here->safe_step;
        clear = visit(delta, omega < end ? omega : end, next);
        double distance = squared_modulus(here->correction);
        bool nearer = squared_modulus(next->correction) < distance;
        if (approaching && !nearer)
            offer_seed(seeds, delta, sigma, here);
        approaching = nearer;
        turned += clear ? turn_between(here, next) : 0;
        crawled = here->safe_step * here->safe_step < CRAWL * CRAWL * distance ? crawled + 1 : 0;
        clear = clear && crawled < LONGEST_CRAWL;
        Point *passed = here;
        here = next;
        next = passed;
    }
    if (approaching)
        offer_seed(seeds, delta, sigma, here);
    double count = clear ? (closing_angle(delta, here) - turned) / M_PI : NAN;
    return count > -0.5 && fabs(count - round(count)) < 0.25 ? llround(count) : COUNT_UNKNOWN;
}

int64_t contour_count_unstable(const Equation *equation, Effort *effort) {
    Arena arena = {0};
    int64_t total = 0;
    for (int i = 0; i < equation->block_count && total != COUNT_UNKNOWN; i++) {
        CharacteristicMatrix delta =
            characteristic_make(&arena, equation, &equation->blocks[i], effort);
        int64_t count = contour_count(&delta, 0, NULL);
        total = count == COUNT_UNKNOWN ? COUNT_UNKNOWN : total + count;
    }
    arena_free(&arena);
    return total;
}
