#include "loop/shadows.h"

#include <math.h>

size_t shadows_count(const Target *target) {
    size_t count = 0;
    for (size_t i = 0; i < target->root_count; i++)
        count += !target->roots[i].reason;
    return count;
}

double shadows_bytes(const Scenario *scenario, const Target *target) {
    size_t numbers = 0;
    for (size_t i = 0; i < target->root_count; i++)
        if (!target->roots[i].reason)
            numbers += growth_dimension(scenario, target->roots[i].jacobians);
    return (double)(numbers * sizeof(double)) * iterate_vectors(scenario, 0);
}

Shadows shadows_open(Arena *arena, const Scenario *scenario, const Target *target, uint32_t path) {
    Shadows shadows = {target, scenario->problem->dimension,
                       arena_new(arena, Growth, target->root_count)};
    for (size_t i = 0; i < target->root_count; i++)
        if (!target->roots[i].reason)
            shadows.at_root[i] = growth_open(arena, scenario, target->roots[i].jacobians, path);
    return shadows;
}

void shadows_step(Shadows *shadows, const Pick *picks) {
    for (size_t i = 0; i < shadows->target->root_count; i++)
        if (!shadows->target->roots[i].reason)
            growth_step(&shadows->at_root[i], picks);
}

const char *shadows_reason(const Shadows *shadows, const double *theta) {
    const Target *target = shadows->target;
    return target->root_count
               ? target->roots[target_nearest(target, theta, shadows->dimension)].reason
               : target->reason;
}

Slope shadows_slope(Shadows *shadows, const double *theta) {
    return growth_slope(
        &shadows->at_root[target_nearest(shadows->target, theta, shadows->dimension)]);
}

Verdict shadows_verdict(Shadows *shadows, const double *theta) {
    const char *reason = shadows_reason(shadows, theta);
    if (reason)
        return (Verdict){NAN, STABILITY_UNKNOWN, reason};
    return growth_verdict(shadows_slope(shadows, theta));
}

void shadows_keep(Shadows *shadows, int64_t n, Keeper *keeper) {
    for (size_t i = 0; i < shadows->target->root_count; i++)
        if (!shadows->target->roots[i].reason)
            growth_keep(&shadows->at_root[i], n, keeper);
}
