#include "loop/delay.h"

enum { LEAST_MEASURED_BOUND = 100 };

Random delay_draws_open(Arena *arena, const EvaluatorPlan *plan, Paths paths) {
    return random_open(arena,
                       (RandomStream){paths, plan->model.stream, RANDOM_DELAY, RANDOM_UNIFORM}, 1);
}

bool delay_bound_measured(EvaluatorPlan *plan, Nanoseconds longest, Nanoseconds tick,
                          Failure *failure) {
    int64_t hi = max_i64(LEAST_MEASURED_BOUND, (2 * longest + tick - 1) / tick);
    if (hi > LONGEST_DELAY)
        return refuse(failure,
                      "%s.delay: a round trip of %g s needs a delay over the limit of %d steps: "
                      "lengthen the tick",
                      plan->model.role, seconds_from(longest), LONGEST_DELAY);
    plan->delay = (DelayRule){DELAY_BOUNDED, 0, hi, plan->delay.use_each};
    return true;
}
