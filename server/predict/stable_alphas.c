#include "predict/stable_alphas.h"

#include "analysis/alpha_intervals.h"
#include "analysis/max_alpha.h"
#include "predict/scan.h"

static const double SEARCH_SHARE = 0.2;   // of the effort
static const double FURTHER_SHARE = 0.01; // once the interval from 0 is known
static const double FARTHEST = 8;         // times the scenario's own, or the first limit
static const double STRIDE = 1.6, PRECISION = 1e-7;
enum { MAX_STRIDES = 40 };

static Figure max_alpha_of(Arena *arena, MaxAlpha limit) {
    const char *reason = "inaccurate: the search could not confirm its answer";
    if (limit.outcome == MAX_ALPHA_UNLIMITED)
        reason = "every alpha is stable";
    else if (limit.outcome == MAX_ALPHA_NONE && isinf(limit.value))
        reason = "no alpha is stable";
    else if (limit.outcome == MAX_ALPHA_NONE)
        reason = arena_print(arena, "no alpha up to %.3g is stable", limit.value);
    return (Figure){limit.outcome == MAX_ALPHA_FOUND ? limit.value : NAN, reason};
}

static Intervals by_roots(Arena *arena, const FixedLoop *fixed, MaxAlpha first) {
    double max_alpha = first.outcome == MAX_ALPHA_FOUND ? first.value : 0;
    AlphaIntervals found = alpha_intervals_find(
        arena, &fixed->equation, first, FARTHEST * fmax(fixed->equation.alpha, max_alpha),
        &(Effort){(first.is_from_zero ? FURTHER_SHARE : SEARCH_SHARE) * fixed->judge.effort});
    Intervals intervals = {arena_new(arena, Interval, (size_t)found.count), (size_t)found.count,
                           found.searched, NULL, NULL};
    for (int i = 0; i < found.count; i++)
        intervals.items[i] = (Interval){found.intervals[i].from, found.intervals[i].to};
    if (found.searched == 0)
        intervals.reason = "inaccurate: the search could not confirm its answer";
    return intervals;
}

static double margin_at(void *context, double alpha, Effort *effort) {
    const FixedLoop *fixed = context;
    Judge judge = fixed->judge;
    judge.delays.has_large_fleets = fixed_loop_fleet_assumption(fixed);
    return judge_margin(&judge, fixed->index, alpha, effort);
}

// With fixed delays, noise only narrows the intervals that the roots give. Delays that vary can
// move them anywhere.
static Intervals in_mean_square(Arena *arena, const FixedLoop *fixed, const Intervals *guide) {
    Scan scan = {margin_at, (void *)fixed, .precision = PRECISION,
                 .effort = {SEARCH_SHARE * fixed->judge.effort}};
    bool is_fixed = delays_are_fixed(&fixed->judge.delays);
    bool starts_stable = rates_limit(arena, judge_linearise(&fixed->judge, fixed->index),
                                     &fixed->judge.delays, scan.effort.left)
                             .side == SIDE_STABLE;
    double own = fixed->equation.alpha, low = own, high = own;
    if (isnan(scan_try(&scan, own)))
        return (Intervals){0};
    for (const Interval *item = guide->items; item < guide->items + guide->count; item++) {
        low = fmin(low, item->from > 0 ? item->from / STRIDE : item->to / STRIDE);
        high = fmax(high, 1.05 * item->to);
        scan_try(&scan, (item->from + item->to) / 2);
        if (is_fixed && item->from > 0)
            scan_try(&scan, 0.99 * item->from);
        if (is_fixed)
            scan_try(&scan, 1.01 * item->to);
    }
    if (!is_fixed && !starts_stable)
        low /= STRIDE * STRIDE;
    for (double alpha = low; !is_fixed && alpha < STRIDE * high; alpha *= STRIDE)
        scan_try(&scan, alpha);
    for (int i = 0; i < MAX_STRIDES && (scan.trials->margin > 0) != starts_stable &&
                    !isnan(scan.trials->margin);
         i++)
        scan_try(&scan, scan.trials->place / (STRIDE * STRIDE));
    for (int i = 0; i < MAX_STRIDES && scan.trials[scan.count - 1].margin > 0; i++)
        scan_try(&scan, scan.trials[scan.count - 1].place * STRIDE);
    Intervals found = scan_intervals(arena, &scan);
    if (found.count && scan.trials->margin > 0)
        found.items->from = 0;
    bool is_whole = found.searched == scan.trials[scan.count - 1].place;
    if (!is_whole && !(found.count && found.items->to < found.searched))
        found.searched = 0;
    else if (is_whole && is_fixed)
        found.searched = guide->searched;
    return found;
}

const AlphaLimits *stable_alphas_find(Arena *arena, const FixedLoop *fixed) {
    AlphaLimits *limits = arena_new(arena, AlphaLimits, 1);
    Equation dde = equation_of_dde(fixed->equation);
    MaxAlpha first = max_alpha_find(&fixed->equation, &(Effort){fixed->judge.effort});
    limits->max_alpha = max_alpha_of(arena, first);
    limits->dde_max_alpha =
        max_alpha_of(arena, max_alpha_find(&dde, &(Effort){fixed->judge.effort}));
    limits->stable = by_roots(arena, fixed, first);
    bool is_fixed = delays_are_fixed(&fixed->judge.delays);
    bool is_noisy = fixed->linearisation->has_multiplying_noise;
    if (is_fixed && !is_noisy)
        return limits;
    Intervals found = in_mean_square(arena, fixed, &limits->stable);
    if (found.searched == 0) {
        limits->stable.assumes = is_fixed   ? "no noise"
                                 : is_noisy ? "fixed delays and no noise"
                                            : "fixed delays";
        return limits;
    }
    limits->stable = found;
    limits->stable.assumes = fixed_loop_fleet_assumption(fixed);
    limits->max_alpha =
        found.count ? (Figure){found.items->to, NULL}
                    : (Figure){NAN, isinf(found.searched)
                                        ? "no alpha is stable"
                                        : arena_print(arena, "no alpha up to %.3g is stable",
                                                      found.searched)};
    return limits;
}
