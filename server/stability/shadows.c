#include "stability/shadows.h"

#include <math.h>

size_t shadows_count(const Equilibria *equilibria) {
    size_t count = 0;
    for (size_t i = 0; i < equilibria->root_count; i++)
        count += !equilibria->roots[i].reason;
    return count;
}

double shadows_bytes(const Scenario *scenario, const Equilibria *equilibria) {
    size_t numbers = 0;
    for (size_t i = 0; i < equilibria->root_count; i++)
        if (!equilibria->roots[i].reason)
            numbers += growth_dimension(scenario, equilibria->roots[i].jacobians);
    return (double)(numbers * sizeof(double)) * iterate_vectors(scenario, 0);
}

Shadows shadows_open(Arena *arena, const Scenario *scenario, const Equilibria *equilibria,
                     uint32_t path) {
    Shadows shadows = {equilibria, scenario->problem->dimension,
                       arena_new(arena, Growth, equilibria->root_count)};
    for (size_t i = 0; i < equilibria->root_count; i++)
        if (!equilibria->roots[i].reason)
            shadows.at_root[i] = growth_open(arena, scenario, equilibria->roots[i].jacobians, path);
    return shadows;
}

void shadows_step(Shadows *shadows, const Pick *picks) {
    for (size_t i = 0; i < shadows->equilibria->root_count; i++)
        if (!shadows->equilibria->roots[i].reason)
            growth_step(&shadows->at_root[i], picks);
}

const char *shadows_reason(const Shadows *shadows, const double *theta) {
    const Equilibria *equilibria = shadows->equilibria;
    return equilibria->root_count
               ? equilibria->roots[equilibria_nearest(equilibria, theta, shadows->dimension)].reason
               : equilibria->reason;
}

Slope shadows_slope(Shadows *shadows, const double *theta) {
    return growth_slope(
        &shadows->at_root[equilibria_nearest(shadows->equilibria, theta, shadows->dimension)]);
}

Verdict shadows_verdict(Shadows *shadows, const double *theta) {
    const char *reason = shadows_reason(shadows, theta);
    if (reason)
        return (Verdict){NAN, STABILITY_UNKNOWN, reason};
    return growth_verdict(shadows_slope(shadows, theta));
}

void shadows_archive(Shadows *shadows, int64_t n, Archive *archive) {
    for (size_t i = 0; i < shadows->equilibria->root_count; i++)
        if (!shadows->equilibria->roots[i].reason)
            growth_archive(&shadows->at_root[i], n, archive);
}
