#include "predict/auto_delay.h"

#include "predict/fixed_loop.h"

bool auto_delay_choose(const Scenario *scenario, size_t i, int64_t least, int64_t *delay,
                       Failure *failure) {
    Arena arena = {0};
    Scenario held = *scenario;
    delay_bound(&arena, &held, i, least, least);
    const FixedLoop *fixed = fixed_loop_open(
        &arena, &held, (FixedLoopOptions){.varied = scenario->evaluators[i].model.name}, failure);
    bool ok = fixed && fixed_loop_best_delay(fixed, least, delay, failure);
    arena_free(&arena);
    return ok;
}
