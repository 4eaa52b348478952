#include "predict/auto_delay.h"

#include "stability/linearisation.h"

bool auto_delay_choose(Scenario *scenario, size_t i, int64_t least, Failure *failure) {
    Arena arena = {0};
    DelayRule *rule = &scenario->evaluators[i].delay;
    *rule = delay_bounded(rule, least, least);
    Linearisation linearisation;
    int64_t best;
    bool ok = linearisation_make(&arena, scenario, NULL, &linearisation, failure) &&
              linearisation_best_delay(&linearisation, (int)i, least, &best, failure);
    if (ok)
        rule->lo = rule->hi = best;
    arena_free(&arena);
    return ok;
}
