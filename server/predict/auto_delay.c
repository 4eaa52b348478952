#include "predict/auto_delay.h"

#include "predict/fixed_loop.h"

bool auto_delay_choose(Scenario *scenario, size_t i, int64_t least, Failure *failure) {
    Arena arena = {0};
    DelayRule *rule = &scenario->evaluators[i].delay;
    *rule = delay_bounded(rule, least, least);
    const FixedLoop *fixed = fixed_loop_open(&arena, scenario, (FixedLoopOptions){0}, failure);
    int64_t best;
    bool ok = fixed && fixed_loop_best_delay(fixed, i, least, &best, failure);
    if (ok)
        rule->lo = rule->hi = best;
    arena_free(&arena);
    return ok;
}
