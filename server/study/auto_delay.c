#include "study/auto_delay.h"

#include "analysis/max_alpha.h"
#include "study/linearisation.h"

#include <inttypes.h>

static bool refuse_every_delay(const Linearisation *linearisation, int64_t least,
                               Failure *failure) {
    MaxAlpha limit = max_alpha_find(&linearisation->equation, &(Effort){PREDICTION_EFFORT});
    if (limit.outcome != MAX_ALPHA_FOUND)
        return refuse(failure,
                      "no delay of %" PRId64
                      " steps or more is stable, and no alpha was found that would be: change the "
                      "gains, or lengthen the tick",
                      least);
    return refuse(failure,
                  "no delay of %" PRId64 " steps or more is stable at alpha %g: use an alpha "
                  "somewhat under %.4g, or lengthen the tick",
                  least, linearisation->loop.alpha, limit.value);
}

bool auto_delay_choose(Scenario *scenario, size_t i, int64_t least, Failure *failure) {
    Arena arena = {0};
    DelayRule *rule = &scenario->evaluators[i].delay;
    *rule = (DelayRule){DELAY_BOUNDED, least, least, rule->use_each};
    Linearisation linearisation;
    int64_t best;
    int term = (int)(TERM_COUNT - scenario->evaluator_count + i);
    bool ok = linearisation_make(&arena, scenario, NULL, &linearisation, failure) &&
              (linearisation_best_delay(&linearisation, term, least, &best) ||
               refuse_every_delay(&linearisation, least, failure));
    if (ok)
        rule->lo = rule->hi = best;
    arena_free(&arena);
    return ok;
}
