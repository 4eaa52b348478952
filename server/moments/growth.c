// The mean-square growth is the rightmost pole of the moment equation's response, as a function of
// the rate. Whether a response is a covariance brackets it, and the responses' sizes point to it.
#include "moments/mean_square.h"
#include "moments/moment_equation.h"

enum { MAX_TRIALS = 80 };
static const double PRECISION = 1e-8, ROUNDING = 1e-13;
// A trial is this share of the way from the expected pole back to the lowest rate that was above.
static const double APPROACH = 0.02;
// Over one delay. Moments that fall faster than this are lost in rounding.
static const double STEEPEST_FALL = 40;

typedef struct {
    double rate, size;
} Trial;

// Of a + b / (rate - pole) through the last three trials. With fewer, a is 0, and then b is 1/2.
static double expected_pole(const Trial *last, int count) {
    Trial x = last[0], y = last[1], z = last[2];
    if (count == 1)
        return x.rate - 1 / (2 * x.size);
    if (count == 2)
        return x.rate - y.size * (y.rate - x.rate) / (x.size - y.size);
    double near = (x.size - y.size) / (x.rate - y.rate),
           far = (x.size - z.size) / (x.rate - z.rate);
    return (near * y.rate - far * z.rate) / (near - far);
}

static MeanSquareGrowth search(MomentEquation *equation, int64_t reach, double least,
                               Effort *effort) {
    MeanSquareGrowth growth = {NAN, least, INFINITY};
    double scale = moment_equation_scale(equation), stride = scale / 8;
    double rate = least < 0 ? 0 : least + stride, below = least, expected = NAN;
    Trial last[3] = {{0}};
    for (int trial = 0, count = 0; trial < MAX_TRIALS && effort->left > 0; trial++) {
        MomentResponse response = moment_equation_respond(equation, rate, effort);
        // A trial that fails steers the search, and proves nothing.
        *(response.is_covariance ? &growth.high : &below) = rate;
        if (response.is_solved && !response.is_covariance)
            growth.low = rate;
        double before = expected, tolerance = PRECISION * fabs(rate) + ROUNDING;
        if (response.is_covariance || response.size < 0) {
            last[2] = last[1];
            last[1] = last[0];
            last[0] = (Trial){rate, response.size};
            expected = expected_pole(last, ++count);
        } else {
            expected = NAN;
        }
        bool is_inside = expected >= below - tolerance && expected < growth.high;
        if (growth.high - growth.low <= tolerance ||
            (is_inside && fabs(expected - before) <= tolerance &&
             growth.high - expected <= APPROACH * (fabs(expected) + APPROACH * scale))) {
            growth.value = is_inside ? fmax(expected, growth.low) : growth.high;
            break;
        }
        // A fit that overshoots the least rate points to that rate itself.
        if (below == least && expected < least) {
            expected = least;
            is_inside = true;
        }
        if (growth.high - below <= tolerance || growth.high * (double)(reach + 1) < -STEEPEST_FALL)
            break;
        if (isinf(growth.high))
            rate += fmax(stride *= 2, 0);
        else if (is_inside && (isfinite(below) || expected > growth.high - 8 * stride))
            rate = expected + APPROACH * (growth.high - expected);
        else
            rate = isfinite(below) ? (below + growth.high) / 2 : growth.high - (stride *= 2);
    }
    return growth;
}

MeanSquareGrowth mean_square_growth(const RandomLoop *loop, double least, Effort *effort) {
    Arena arena = {0};
    MomentEquation *equation = moment_equation_open(&arena, loop, true, effort);
    MeanSquareGrowth growth = {NAN, least, INFINITY};
    if (equation)
        growth = search(equation, moment_equation_reach(equation), least, effort);
    arena_free(&arena);
    return growth;
}

double mean_square_margin(const RandomLoop *loop, Effort *effort) {
    Arena arena = {0};
    MomentEquation *equation = moment_equation_open(&arena, loop, true, effort);
    MomentResponse response =
        equation ? moment_equation_respond(equation, 0, effort) : (MomentResponse){.size = NAN};
    arena_free(&arena);
    return response.is_covariance || !(response.size >= 0) ? 1 / response.size : -INFINITY;
}

double mean_square_floor(const RandomLoop *loop, Effort *effort) {
    Arena arena = {0};
    MomentEquation *equation = moment_equation_open(&arena, loop, false, effort);
    double floor = equation ? moment_equation_floor(equation, effort) : NAN;
    arena_free(&arena);
    return floor;
}
