#include "predict/stable_delays.h"

#include "analysis/windows.h"
#include "predict/scan.h"
#include "predict/stable_latencies.h"

enum { MAX_CROSSINGS = 1000, SHORTEST_VIEW = 20 };
static const double SEARCH_SHARE = 0.1; // of the effort, for what noise leaves of the windows
static const double SCAN_SHARE = 0.1;   // for trying delays in turn, if no one asked how far to go
static const char INACCURATE[] = "inaccurate: root counts could not confirm the windows";

static Windows find_windows(Arena *arena, const FixedLoop *fixed, int64_t up_to, Side limit,
                            bool discrete, double effort) {
    if (fixed->scenario->alpha.power > 0 && !fixed->equation.family) {
        Windows windows = {.windows = arena_new(arena, Window, 1),
                           .count = limit == SIDE_STABLE,
                           .complete = true,
                           .accurate = true};
        windows.windows[0] = (Window){0, INFINITY, true};
        return windows;
    }
    Equation equation = fixed->equation;
    equation.discrete = discrete;
    return fixed_loop_windows(arena, &equation, up_to, effort);
}

static double last_edge(const Windows *windows) {
    if (!windows->accurate || !windows->count)
        return 0;
    Window last = windows->windows[windows->count - 1];
    return isfinite(last.to) ? last.to : last.from;
}

static double known_as_far_as(const Windows *windows) {
    return windows->complete || !windows->accurate ? INFINITY : floor(windows->searched);
}

// Past the last window and the scenario's own delay, at a round number.
static double choose_horizon(const Equation *equation, int64_t up_to, const Windows *exact,
                             const Windows *dde) {
    double farthest =
        fmax(fmax(last_edge(exact), last_edge(dde)), equation_delay(equation, equation->varied));
    farthest = fmax(SHORTEST_VIEW, 1.02 * farthest + 1);
    double unit = pow(10, floor(log10(farthest))) / 2;
    double wanted = up_to < 0 ? fmin(LONGEST_DELAY, ceil(farthest / unit) * unit) : (double)up_to;
    return fmin(wanted, fmin(known_as_far_as(exact), known_as_far_as(dde)));
}

// Cuts the windows off at the horizon.
static void clip(Windows *windows, double horizon) {
    for (; windows->count && windows->windows[windows->count - 1].from > horizon; windows->count--)
        windows->complete = false;
    if (windows->count && windows->windows[windows->count - 1].to > horizon)
        windows->windows[windows->count - 1].to = horizon;
}

static Side side_beyond(const Windows *windows, double horizon) {
    if (!windows->accurate || !windows->complete)
        return SIDE_UNKNOWN;
    Window last = windows->count ? windows->windows[windows->count - 1] : (Window){0};
    if (last.to <= horizon)
        return SIDE_UNSTABLE;
    return isinf(last.to) && last.from <= horizon ? SIDE_STABLE : SIDE_UNKNOWN;
}

static void append(Intervals *list, double from, double to) {
    if (from <= to)
        list->items[list->count++] = (Interval){from, to};
}

static Intervals intervals_of(Arena *arena, const Windows *windows, double horizon) {
    Intervals list = {arena_new(arena, Interval, (size_t)windows->count), 0, horizon,
                      windows->accurate ? NULL : INACCURATE, NULL};
    for (int i = 0; windows->accurate && i < windows->count; i++)
        append(&list, windows->windows[i].from, windows->windows[i].to);
    return list;
}

// The whole delays that are in a window of `these` and in none of `those`.
static Intervals difference(Arena *arena, const Windows *these, const Windows *those) {
    Intervals list = {.items = arena_new(arena, Interval, (size_t)(these->count + those->count))};
    for (int i = 0; i < these->count; i++) {
        Window rest = these->windows[i];
        for (int j = 0; j < those->count && those->windows[j].from <= rest.to; j++) {
            append(&list, rest.from, those->windows[j].from - 1);
            rest.from = fmax(rest.from, those->windows[j].to + 1);
        }
        append(&list, rest.from, rest.to);
    }
    return list;
}

static void find_disagreements(Arena *arena, DelayWindows *result, const Windows *exact,
                               const Windows *dde, double horizon) {
    Windows whole = {.windows = arena_new(arena, Window, dde->count)};
    for (int i = 0; i < dde->count; i++) {
        Window window = windows_whole_delays(dde->windows[i]);
        if (window.from <= window.to)
            whole.windows[whole.count++] = window;
    }
    clip(&whole, horizon);
    result->wrongly_stable = difference(arena, &whole, exact);
    result->wrongly_unstable = difference(arena, exact, &whole);
}

// Merges each frequency's passages in order of delay.
static void list_crossings(Arena *arena, DelayWindows *result, const Windows *dde, double alpha,
                           double horizon) {
    DdeCrossing *list = arena_new(arena, DdeCrossing, MAX_CROSSINGS);
    double *taken = arena_doubles(arena, dde->crossing_count);
    result->crossings = list;
    while (dde->crossing_count) {
        int next = 0;
        for (int i = 1; i < dde->crossing_count; i++)
            if (crossing_delay(&dde->crossings[i], taken[i]) <
                crossing_delay(&dde->crossings[next], taken[next]))
                next = i;
        const Crossing *crossing = &dde->crossings[next];
        double delay = crossing_delay(crossing, taken[next]++);
        if (delay > horizon)
            break;
        if (result->crossing_count == MAX_CROSSINGS) {
            result->first_omitted = alpha * delay;
            break;
        }
        list[result->crossing_count++] =
            (DdeCrossing){alpha * delay, crossing->omega / alpha, crossing->change / 2};
    }
}

static double margin_at(void *context, double delay, Effort *effort) {
    const FixedLoop *fixed = context;
    Arena arena = {0};
    int64_t *delays = fixed_loop_delays(&arena, fixed);
    delays[fixed->varied] = (int64_t)delay;
    Judge there = judge_under(&arena, &fixed->held,
                              delays_held(&arena, &fixed->held.delays.scenario, delays));
    double margin = judge_margin(&there, fixed->index, fixed->equation.alpha, effort);
    arena_free(&arena);
    return margin;
}

// Noise that multiplies the error narrows each window.
static void narrow_by_noise(Arena *arena, const FixedLoop *fixed, DelayWindows *result) {
    Intervals *steps = &result->steps;
    Intervals narrowed = {arena_new(arena, Interval, 3 * steps->count), 0, steps->searched, NULL,
                          NULL};
    Effort effort = {SEARCH_SHARE * fixed->judge.effort};
    double own = (double)fixed->delays[result->varied].delay;
    for (const Interval *item = steps->items; item < steps->items + steps->count; item++) {
        Scan scan = {margin_at, (void *)fixed, .is_whole = true, .effort = effort};
        scan_try(&scan, item->from);
        scan_try(&scan, fmin(fmax(own, item->from), item->to));
        // The far end costs several times the middle, so a costly middle is given up early.
        double kept = 0.75 * scan.effort.left;
        scan.effort.left -= kept;
        scan_try(&scan, (item->from + item->to) / 2);
        scan.effort.left += scan.effort.left > 0 ? kept : 0;
        scan_try(&scan, item->to);
        Intervals found = scan_intervals(arena, &scan);
        if (found.searched < item->to || isnan(scan.trials->margin)) {
            steps->assumes = "no noise";
            return;
        }
        for (size_t i = 0; i < found.count; i++)
            append(&narrowed, found.items[i].from, found.items[i].to);
        effort = scan.effort;
    }
    *steps = narrowed;
    result->beyond = result->beyond == SIDE_STABLE ? SIDE_UNKNOWN : result->beyond;
}

const DelayWindows *stable_delays_find(Arena *arena, const FixedLoop *fixed, int64_t up_to,
                                       Side limit) {
    double effort = fixed->judge.effort * (fixed->equation.family && up_to < 0 ? SCAN_SHARE : 1);
    Windows exact = find_windows(arena, fixed, up_to, limit, true, effort);
    Windows dde =
        find_windows(arena, fixed, fixed->equation.family ? (int64_t)exact.searched : up_to, limit,
                     false, effort);
    double horizon = choose_horizon(&fixed->equation, up_to, &exact, &dde);
    bool is_constant = fixed->scenario->alpha.power == 0;
    DelayWindows *result = arena_new(arena, DelayWindows, 1);
    *result = (DelayWindows){fixed->varied, side_beyond(&exact, horizon),
                             .wrongly_stable.reason = INACCURATE, .first_omitted = NAN};
    clip(&exact, horizon);
    if (exact.accurate && dde.accurate)
        find_disagreements(arena, result, &exact, &dde, horizon);
    clip(&dde, horizon);
    result->steps = intervals_of(arena, &exact, horizon);
    result->dde = intervals_of(arena, &dde, horizon);
    if (!is_constant)
        result->dde.reason = "tau tends to 0 as alpha decreases";
    if (!result->dde.reason)
        list_crossings(arena, result, &dde, fixed->equation.alpha, horizon);
    result->latencies = stable_latencies_find(arena, fixed, &result->steps);
    if (is_constant && fixed->linearisation->has_multiplying_noise)
        narrow_by_noise(arena, fixed, result);
    return result;
}
