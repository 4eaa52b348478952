#include "analysis/alpha_intervals.h"

#include "analysis/alpha_crossings.h"
#include "analysis/contour.h"

// Crossings nearer than this ratio are at one α.
static const double COINCIDENT = 1 + 1e-10;

static bool refine_crossings(AlphaSearch *search, double ceiling) {
    for (size_t i = 0; i < search->count; i++) {
        AlphaCrossing *crossing = &search->crossings[i];
        if (crossing->alpha > ALPHA_ESTIMATE_SLACK * ceiling)
            break;
        crossing->alpha = alpha_crossing_refine(crossing);
        if (isnan(crossing->alpha))
            return false;
    }
    alpha_search_sort(search);
    return true;
}

// Goes from crossing to crossing. Returns the count of unstable roots at `result->searched`, which
// is negative if the crossings do not add up.
static int64_t list_intervals(Arena *arena, const AlphaSearch *search, int64_t unstable,
                              AlphaIntervals *result) {
    result->intervals = arena_new(arena, AlphaInterval, search->count + 1);
    double from = 0;
    for (size_t i = 0;; i++) {
        double to =
            fmin(i < search->count ? search->crossings[i].alpha : INFINITY, result->searched);
        bool is_last = to == result->searched, has_width = to > COINCIDENT * from;
        if (has_width && unstable == 0)
            result->intervals[result->count++] = (AlphaInterval){from, to};
        if (is_last || (has_width && unstable < 0))
            return unstable;
        unstable += search->crossings[i].change;
        from = to;
    }
}

// Whether the crossings past the ceiling could bring the unstable roots back to none.
static bool may_recover(const AlphaSearch *search, double ceiling, int64_t unstable) {
    for (size_t i = 0; i < search->count; i++)
        if (search->crossings[i].alpha >= ceiling && search->crossings[i].change < 0)
            unstable += search->crossings[i].change;
    return unstable <= 0;
}

static bool are_stable(const Equation *equation, const AlphaIntervals *found, Effort *effort) {
    for (int i = 0; i < found->count; i++) {
        double middle = (found->intervals[i].from + found->intervals[i].to) / 2;
        if (alpha_count_unstable(equation, middle, effort) != 0)
            return false;
    }
    return true;
}

// The count that cannot miss checks the sweep: in each interval, and at the ceiling.
static bool confirm(Arena *arena, const Equation *equation, const AlphaSearch *search,
                    AlphaIntervals *found, Effort *effort) {
    double ceiling = found->searched;
    double small = fmin(search->count ? search->crossings[0].alpha : INFINITY, ceiling) / 2;
    int64_t outset = search->stable_when_small ? 0 : alpha_count_unstable(equation, small, effort);
    int64_t unstable = list_intervals(arena, search, outset, found);
    if (unstable < 0 || unstable != alpha_count_unstable(equation, ceiling, effort) ||
        !are_stable(equation, found, effort))
        return false;
    if (isinf(search->ceiling) && !may_recover(search, ceiling, unstable))
        found->searched = INFINITY;
    return true;
}

// Leaves `result` as it was on failure.
static bool find_below(Arena *arena, const Equation *equation, double ceiling,
                       AlphaIntervals *result, Effort *effort) {
    for (int fineness = ALPHA_SWEEP_COARSEST; fineness <= ALPHA_SWEEP_FINEST && effort->left > 0;
         fineness *= 4) {
        Arena scratch = {0};
        AlphaSearch search;
        alpha_search_open(&search, equation, effort);
        search.ceiling = alpha_search_can_exhaust(&search, ceiling) ? INFINITY : ceiling;
        AlphaIntervals found = {.searched = ceiling};
        bool confirmed = alpha_search_sweep(&search, fineness) &&
                         refine_crossings(&search, ceiling) &&
                         confirm(&scratch, equation, &search, &found, effort);
        if (confirmed) {
            *result = found;
            result->intervals =
                arena_copy(arena, found.intervals, found.count * sizeof *found.intervals);
        }
        alpha_search_close(&search);
        arena_free(&scratch);
        if (confirmed)
            return true;
    }
    return false;
}

static bool is_enough(const AlphaIntervals *found, double up_to) {
    bool is_cut = found->count > 0 && found->intervals[found->count - 1].to == found->searched;
    return found->searched >= up_to && !is_cut;
}

AlphaIntervals alpha_intervals_find(Arena *arena, const Equation *equation, MaxAlpha first,
                                    double up_to, Effort *effort) {
    AlphaIntervals result = {0};
    if (first.outcome == MAX_ALPHA_INACCURATE)
        return result;
    bool is_first_known = first.outcome != MAX_ALPHA_NONE && first.is_from_zero;
    if (first.outcome == MAX_ALPHA_NONE || is_first_known)
        result.searched = first.value;
    if (is_first_known) {
        result.intervals = arena_new(arena, AlphaInterval, 1);
        result.intervals[result.count++].to = first.value;
    }
    // The ceiling doubles, so that an answer is in hand whenever effort ends. Crossings often lie
    // at whole multiples of the first, which an irrational factor avoids.
    double ceiling = M_SQRT2 * first.value;
    while (isfinite(result.searched) && !is_enough(&result, up_to) &&
           find_below(arena, equation, ceiling, &result, effort))
        ceiling *= 2;
    return result;
}
