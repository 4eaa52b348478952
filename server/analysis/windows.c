#include "analysis/windows.h"

#include "analysis/contour.h"
#include "analysis/crossings.h"
#include "analysis/roots.h"

enum { MAX_WINDOWS = 1000, MAX_CHECKS = 8, REFERENCE_TRIES = 4, DELAYS_TRIED = 32 };
static const double COARSEST = 12, FINEST = 200;
// Work that only extends or checks an answer has limits of its own, however ample the allowance.
static const double MAX_PASSAGES = 2e7;   // crossings looked at, in listing the windows
static const double MAX_CHECK_LOAD = 1e5; // the equation_load of a root count that checks one

double crossing_delay(const Crossing *crossing, double k) {
    if (crossing->is_single)
        return k > 0 ? INFINITY : crossing->first_delay;
    return crossing->first_delay + k * 2 * M_PI / crossing->omega;
}

// Delays closer than this to a crossing are on it.
static double closeness(double delay) {
    return 1e-11 * (delay + 1);
}

// How many of a crossing's passages come at or before the delay.
static double passages_by(const Crossing *crossing, double delay) {
    return floor((delay - crossing->first_delay) * crossing->omega / (2 * M_PI)) + 1;
}

static int64_t change_by(const Windows *windows, double delay) {
    double change = 0;
    for (int i = 0; i < windows->crossing_count; i++)
        change += windows->crossings[i].change * passages_by(&windows->crossings[i], delay);
    return llround(change);
}

static double next_passage(const Windows *windows, double delay) {
    double next = INFINITY;
    for (int i = 0; i < windows->crossing_count; i++) {
        const Crossing *crossing = &windows->crossings[i];
        next = fmin(next, crossing_delay(crossing, passages_by(crossing, delay)));
    }
    return next;
}

static bool is_on_crossing(const Windows *windows, double delay) {
    return next_passage(windows, delay - closeness(delay)) <= delay + closeness(delay);
}

// The unstable roots before any passage, from a count at a short delay. False if every delay tried
// has a root on the axis, which no delay then moves.
static bool count_at_outset(const Equation *equation, const Windows *windows, int64_t *outset,
                            Effort *effort) {
    double spacing = equation->discrete ? 1 : next_passage(windows, closeness(0)) / REFERENCE_TRIES;
    for (int i = 0; i < REFERENCE_TRIES; i++) {
        double delay = i * (isfinite(spacing) ? spacing : 1);
        Equation reference = equation_at_delay(*equation, delay);
        if (is_on_crossing(windows, delay))
            continue;
        // A count on the axis itself could put a root that lies there on either side.
        if (roots_rightmost(&reference, NAN, effort).side == SIDE_UNKNOWN)
            continue;
        int64_t count = contour_count_unstable(&reference, effort);
        *outset = count - change_by(windows, delay);
        if (count != COUNT_UNKNOWN)
            return true;
    }
    return false;
}

// Destabilising passages come more often than stabilising ones, so a straight line bounds the
// count from below. No delay is stable once that line is above zero.
static double last_hope(const Windows *windows, int64_t outset) {
    double slope = 0, intercept = (double)outset;
    for (int i = 0; i < windows->crossing_count; i++) {
        const Crossing *crossing = &windows->crossings[i];
        double rate = crossing->change * crossing->omega / (2 * M_PI);
        slope += rate;
        intercept += fmin(crossing->change, 0) - rate * crossing->first_delay;
    }
    return slope > 0 ? fmax(0, -intercept / slope) : slope == 0 && outset > 0 ? 0 : INFINITY;
}

Window windows_whole_delays(Window window) {
    return (Window){
        window.holds_start ? window.from : floor(window.from + closeness(window.from)) + 1,
        isfinite(window.to) ? ceil(window.to - closeness(window.to)) - 1 : window.to, true};
}

static void add_window(Windows *windows, bool discrete, Window window) {
    if (discrete && windows->count > 0 &&
        windows->windows[windows->count - 1].to + 1 == window.from)
        windows->windows[windows->count - 1].to = window.to;
    else
        windows->windows[windows->count++] = window;
}

// Goes from passage to passage. False if the count of unstable roots falls below zero.
static bool list_windows(Windows *windows, bool discrete, int64_t outset, double up_to) {
    double hope = last_hope(windows, outset), from = -0.5, work = 0;
    while (from <= fmin(up_to, hope) && isfinite(from) && windows->count < MAX_WINDOWS &&
           work < MAX_PASSAGES) {
        double inside = from < 0 ? -closeness(0) : from + closeness(from);
        double to = next_passage(windows, inside);
        int64_t unstable = outset + change_by(windows, inside);
        Window window = {fmax(from, 0), to, from < 0};
        window = discrete ? windows_whole_delays(window) : window;
        bool holds_a_delay = discrete ? window.from <= window.to : window.from < window.to;
        if (holds_a_delay && unstable < 0)
            return false;
        if (holds_a_delay && unstable == 0)
            add_window(windows, discrete, window);
        from = to;
        work += windows->crossing_count;
    }
    windows->complete = from > hope || isinf(from);
    windows->searched = fmin(from, up_to);
    return true;
}

static bool count_agrees(const Equation *equation, const Windows *windows, int64_t outset,
                         double delay, Effort *effort) {
    delay = equation->discrete ? ceil(delay) : delay;
    Equation there = equation_at_delay(*equation, delay);
    if (!isfinite(delay) || is_on_crossing(windows, delay) ||
        equation_load(&there) > MAX_CHECK_LOAD)
        return true;
    int64_t count = contour_count_unstable(&there, effort);
    return count == COUNT_UNKNOWN ? effort->left >= 0 : count == outset + change_by(windows, delay);
}

// The sweep samples, so it is checked by the count that cannot miss: inside each window, just
// after it, at the loop's own delay, and where the search ended.
static bool counts_agree(const Equation *equation, const Windows *windows, int64_t outset,
                         Effort *effort) {
    double own = equation_delay(equation, equation->varied);
    for (int i = 0; i < windows->count && i < MAX_CHECKS; i++) {
        Window window = windows->windows[i];
        double inside =
            isfinite(window.to) ? window.from + 0.9 * (window.to - window.from) : window.from + own;
        if (!count_agrees(equation, windows, outset, inside, effort) ||
            !count_agrees(equation, windows, outset, 1.05 * window.to + closeness(0), effort))
            return false;
    }
    return count_agrees(equation, windows, outset, own, effort) &&
           count_agrees(equation, windows, outset, 0.99 * windows->searched, effort);
}

static Windows find_once(Arena *arena, const Equation *equation, double up_to, double fineness,
                         Effort *effort) {
    Windows windows = {.windows = arena_new(arena, Window, MAX_WINDOWS)};
    bool sound = crossings_find(arena, equation, fineness, &windows, effort);
    int64_t outset;
    if (!count_at_outset(equation, &windows, &outset, effort)) {
        windows.crossing_count = 0;
        windows.accurate = windows.complete = effort->left >= 0;
        return windows;
    }
    windows.accurate = list_windows(&windows, equation->discrete, outset, up_to) && sound &&
                       counts_agree(equation, &windows, outset, effort);
    return windows;
}

Windows windows_find(Arena *arena, const Equation *equation, double up_to, Effort *effort) {
    double fineness = COARSEST;
    Windows windows = find_once(arena, equation, up_to, fineness, effort);
    while (!windows.accurate && effort->left > 0 && (fineness *= 4) < FINEST)
        windows = find_once(arena, equation, up_to, fineness, effort);
    return windows;
}

typedef struct {
    double delay, growth;
} Choice;

// Tries evenly spaced delays, then again between the best one's neighbours.
static Choice best_in_window(const Equation *equation, Window window, Effort *effort) {
    double stride = fmax(1, ceil((window.to - window.from) / DELAYS_TRIED));
    Choice best = {-1, 0};
    Complex guess = NAN;
    for (int i = 0; window.from + i * stride <= window.to; i++) {
        double delay = window.from + i * stride;
        Arena arena = {0};
        Equation there = equation_moved(&arena, equation, delay, effort);
        Rightmost rightmost = roots_rightmost(&there, guess, effort);
        arena_free(&arena);
        guess = rightmost.root;
        if (rightmost.high < best.growth)
            best = (Choice){delay, rightmost.high};
    }
    if (stride == 1 || best.delay < 0)
        return best;
    Window nearby = {fmax(window.from, best.delay - stride), fmin(window.to, best.delay + stride),
                     true};
    Choice closer = best_in_window(equation, nearby, effort);
    return closer.growth < best.growth ? closer : best;
}

int64_t windows_best_delay(const Equation *equation, const Windows *windows, int64_t least,
                           Effort *effort) {
    Choice best = {-1, 0};
    for (int i = 0; i < windows->count; i++) {
        Window window = windows->windows[i];
        window.from = fmax(window.from, (double)least);
        if (isinf(window.to))
            window.to = window.from;
        Choice choice = best_in_window(equation, window, effort);
        if (choice.growth < best.growth)
            best = choice;
    }
    return (int64_t)best.delay;
}
