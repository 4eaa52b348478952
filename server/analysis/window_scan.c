#include "analysis/window_scan.h"

#include "analysis/contour.h"
#include "analysis/roots.h"

enum { MAX_WINDOWS = 1000, HALVINGS = 36, LEAST_REACH = 20 };
static const double DELAY_COST = 1000; // beside the count itself
// Past the delays that must be tried, the search goes on to the farther of these, with so much
// effort.
static const double FARTHEST = 1000, FARTHEST_RATIO = 4, FURTHER_EFFORT = 1e8;

static bool is_stable(const Equation *equation, double delay, Effort *effort) {
    Arena arena = {0};
    Equation there = equation_moved(&arena, equation, delay, effort);
    bool stable = effort_spend(effort, DELAY_COST) && there.blocks &&
                  contour_count_unstable(&there, effort) == 0;
    arena_free(&arena);
    return stable;
}

// Between a stable delay and one next to it that is not. Records the crossing.
static double find_end(const Equation *equation, double stable, double unstable, Windows *windows,
                       Effort *effort) {
    if (equation->discrete)
        return stable;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (stable + unstable) / 2;
        *(is_stable(equation, middle, effort) ? &stable : &unstable) = middle;
    }
    Arena arena = {0};
    Equation there = equation_moved(&arena, equation, stable, effort);
    double omega = there.blocks ? cimag(roots_rightmost(&there, NAN, effort).root) : NAN;
    windows->crossings[windows->crossing_count++] =
        (Crossing){omega, stable, unstable > stable ? 2 : -2, true};
    arena_free(&arena);
    return stable;
}

static double choose_reach(const Equation *equation, Effort *effort) {
    Arena arena = {0};
    Windows frozen = windows_find(&arena, equation, INFINITY, effort);
    double reach = fmax(LEAST_REACH, 2 * equation_delay(equation, equation->varied));
    if (frozen.accurate && frozen.complete && frozen.count &&
        isfinite(frozen.windows[frozen.count - 1].to))
        reach = fmax(reach, 1.25 * frozen.windows[frozen.count - 1].to);
    arena_free(&arena);
    return ceil(reach);
}

Windows window_scan(Arena *arena, const Equation *equation, double up_to, Effort *effort) {
    Windows windows = {arena_new(arena, Crossing, 2 * MAX_WINDOWS), 0,
                       arena_new(arena, Window, MAX_WINDOWS), .accurate = false};
    double reach = up_to < 0 ? choose_reach(equation, effort) : up_to, last_stable = -2;
    double farthest = up_to < 0 ? fmax(FARTHEST, FARTHEST_RATIO * reach) : up_to;
    for (int64_t whole = 0; windows.count < MAX_WINDOWS; whole++) {
        double delay = (double)whole;
        if (delay > farthest || (delay > reach && delay > 2 * last_stable))
            break;
        if (delay == reach + 1)
            effort->left = fmin(effort->left, FURTHER_EFFORT);
        bool stable = is_stable(equation, delay, effort), was_stable = last_stable == delay - 1;
        double end = stable == was_stable || delay == 0
                         ? delay
                         : find_end(equation, stable ? delay : delay - 1,
                                    stable ? delay - 1 : delay, &windows, effort);
        if (effort->left < 0)
            break;
        if (stable && !was_stable)
            windows.windows[windows.count++] =
                (Window){end, delay, equation->discrete || delay == 0};
        else if (was_stable)
            windows.windows[windows.count - 1].to = end;
        last_stable = stable ? delay : last_stable;
        windows.searched = delay;
        windows.accurate = true;
    }
    if (last_stable == windows.searched) // it goes on, as far as is known
        windows.windows[windows.count - 1].to += 1;
    return windows;
}
