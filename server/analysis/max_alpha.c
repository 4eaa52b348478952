#include "analysis/max_alpha.h"

#include "analysis/alpha_crossings.h"
#include "analysis/contour.h"

// If small steps are unstable, how far to look: until α·‖B‖·d is this.
static const double FARTHEST_DELAY = 100;

// The least refined α among the crossings from `first` that their estimates cannot tell apart.
static double refine_from(const AlphaSearch *search, size_t first) {
    double least = INFINITY, slack = ALPHA_ESTIMATE_SLACK;
    for (size_t i = first; i < search->count && search->crossings[i].alpha <= slack * least; i++)
        if (search->crossings[i].change >= 0)
            least = fmin(least, alpha_crossing_refine(&search->crossings[i]));
    return least;
}

static MaxAlpha choose(const Equation *equation, const AlphaSearch *search, Effort *effort) {
    MaxAlpha inaccurate = {MAX_ALPHA_INACCURATE, .value = NAN};
    double small = search->count ? search->crossings[0].alpha / 2 : equation->alpha;
    int64_t unstable =
        search->stable_when_small ? 0 : alpha_count_unstable(equation, small, effort);
    if (unstable == COUNT_UNKNOWN && effort->left >= 0) // a root that no α moves off the axis
        return (MaxAlpha){MAX_ALPHA_NONE, .value = INFINITY};
    size_t next = 0;
    while (unstable > 0 && next < search->count)
        unstable += search->crossings[next++].change;
    if (unstable > 0)
        return (MaxAlpha){MAX_ALPHA_NONE, .value = search->ceiling};
    if (next == search->count)
        return search->stable_when_small && !equation->discrete
                   ? (MaxAlpha){MAX_ALPHA_UNLIMITED, .value = INFINITY}
                   : inaccurate;
    double alpha = refine_from(search, next);
    bool confirmed =
        isfinite(alpha) && alpha_count_unstable(equation, alpha * (1 - 1e-4), effort) == 0;
    return confirmed ? (MaxAlpha){MAX_ALPHA_FOUND, .value = alpha} : inaccurate;
}

static MaxAlpha find_once(const Equation *equation, int fineness, Effort *effort) {
    AlphaSearch search;
    alpha_search_open(&search, equation, effort);
    search.only_least = search.stable_when_small;
    search.ceiling =
        search.only_least ? INFINITY : fmax(FARTHEST_DELAY * search.scale, 4 * equation->alpha);
    MaxAlpha result = {MAX_ALPHA_INACCURATE, .value = NAN};
    if (search.is_singular)
        result = (MaxAlpha){MAX_ALPHA_NONE, .value = INFINITY};
    else if (alpha_search_sweep(&search, fineness))
        result = choose(equation, &search, effort);
    result.is_from_zero = search.stable_when_small;
    alpha_search_close(&search);
    return effort->left < 0 ? (MaxAlpha){MAX_ALPHA_INACCURATE, .value = NAN} : result;
}

MaxAlpha max_alpha_find(const Equation *equation, Effort *effort) {
    int fineness = ALPHA_SWEEP_COARSEST;
    MaxAlpha result = find_once(equation, fineness, effort);
    while (result.outcome == MAX_ALPHA_INACCURATE && effort->left > 0 &&
           (fineness *= 4) <= ALPHA_SWEEP_FINEST)
        result = find_once(equation, fineness, effort);
    return result;
}
