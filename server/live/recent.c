#include "live/recent.h"

#include <math.h>

// A meter lasts twice as long as it takes to have a slope.
enum { STEPS_PER_DELAY = 32, MIN_STEPS = 2048 };

Recent recent_open(const Scenario *scenario, const Equilibria *equilibria) {
    return (Recent){.scenario = *scenario, .equilibria = equilibria};
}

static void restart(Recent *recent) {
    const Equilibria *equilibria = recent->equilibria;
    Scenario from_here = recent->scenario;
    size_t p = from_here.problem->dimension;
    from_here.alpha.offset += (double)recent->last.n;
    recent->root = &equilibria->roots[p <= LARGEST_LOGGED_THETA
                                          ? equilibria_nearest(equilibria, recent->last.theta, p)
                                          : equilibria->home];
    recent->restart_at = INT64_MAX;
    recent->unheard = (1U << from_here.evaluator_count) - 1;
    arena_free(&recent->arena);
    if (!recent->root->reason)
        recent->growth = growth_open(&recent->arena, &from_here, recent->root->jacobians, 0);
}

static bool has_meter(const Recent *recent) {
    return recent->root && !recent->root->reason;
}

// With fixed delays and a constant step size the rate is the same at every step.
static bool is_final(const Recent *recent) {
    return has_meter(recent) && recent->growth.is_time_invariant && recent->has_verdict;
}

static bool has_seen_enough(const Growth *growth) {
    return growth->shadow.n >= max_i64(MIN_STEPS, STEPS_PER_DELAY * (growth->longest_delay + 1));
}

// Until it has seen enough, a meter that is in doubt leaves an earlier verdict standing.
static void consult_meter(Recent *recent) {
    if (recent->unheard)
        return;
    Verdict verdict = growth_verdict(growth_slope(&recent->growth));
    if (verdict.stability != STABILITY_UNKNOWN || has_seen_enough(&recent->growth)) {
        recent->verdict = verdict;
        recent->has_verdict = true;
    }
}

// Steps that were not logged had the picks of the record before.
void recent_step(Recent *recent, const StepRecord *record) {
    if (!recent->equilibria->root_count || is_final(recent))
        return;
    for (int64_t n = recent->last.n + 1; has_meter(recent) && n <= record->n; n++)
        growth_step(&recent->growth, n < record->n ? recent->last.picks : record->picks);
    recent->last = *record;
    for (size_t i = 0; record->n && i < recent->scenario.evaluator_count; i++)
        recent->unheard &= ~((unsigned)(record->picks[i].count > 0) << i);
    if (has_meter(recent) && !recent->unheard && has_seen_enough(&recent->growth)) {
        consult_meter(recent);
        recent->restart_at = is_final(recent) ? INT64_MAX : 0;
    }
    if (record->n >= recent->restart_at)
        restart(recent);
}

void recent_forget(Recent *recent) {
    if (is_final(recent))
        return;
    int64_t longest = 0;
    for (size_t i = 0; i < recent->scenario.evaluator_count; i++)
        longest = max_i64(longest, recent->last.picks[i].delay);
    recent->restart_at = recent->last.n + recent->scenario.log_every + longest + 1;
    recent->root = NULL;
    recent->has_verdict = false;
}

bool recent_verdict(Recent *recent, Verdict *verdict) {
    const char *reason = recent->root                     ? recent->root->reason
                         : recent->equilibria->root_count ? NULL
                                                          : recent->equilibria->reason;
    if (has_meter(recent) && !is_final(recent))
        consult_meter(recent);
    *verdict = reason ? (Verdict){NAN, STABILITY_UNKNOWN, reason} : recent->verdict;
    return reason || recent->has_verdict;
}

void recent_close(Recent *recent) {
    arena_free(&recent->arena);
}
