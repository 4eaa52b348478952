#include "loop/shadows.h"

#include <math.h>

double shadows_bytes(const Scenario *scenario, const Target *target) {
    size_t numbers = 0;
    for (size_t i = 0; i < target->root_count; i++)
        numbers += growth_dimension(scenario, &target->roots[i].jacobian);
    return (double)(numbers * sizeof(double)) * iterate_vectors(scenario, 0);
}

Shadows shadows_open(Arena *arena, const Scenario *scenario, const Target *target, uint32_t path) {
    Shadows shadows = {target, scenario->problem->dimension,
                       arena_new(arena, Growth, target->root_count)};
    for (size_t i = 0; i < target->root_count; i++)
        shadows.at_root[i] = growth_open(arena, scenario, &target->roots[i].jacobian, path);
    return shadows;
}

void shadows_step(Shadows *shadows, const Pick *picks) {
    for (size_t i = 0; i < shadows->target->root_count; i++)
        growth_step(&shadows->at_root[i], picks);
}

Slope shadows_slope(Shadows *shadows, const double *theta) {
    return growth_slope(
        &shadows->at_root[target_nearest(shadows->target, theta, shadows->dimension)]);
}

Verdict shadows_verdict(Shadows *shadows, const double *theta) {
    if (!shadows->target->root_count)
        return (Verdict){NAN, STABILITY_UNKNOWN, shadows->target->reason};
    return growth_verdict(shadows_slope(shadows, theta));
}

void shadows_keep(Shadows *shadows, int64_t n, Keeper *keeper) {
    for (size_t i = 0; i < shadows->target->root_count; i++)
        growth_keep(&shadows->at_root[i], n, keeper);
}
