#include "study/auto_delay.h"

bool auto_delay_choose(Scenario *scenario, size_t i, int64_t least, Failure *failure) {
    (void)scenario, (void)i, (void)least;
    return refuse(failure, "\"auto\" is not available: give a number of steps, or \"measured\"");
}
