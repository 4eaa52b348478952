#include "loop/start.h"

StartSource start_open(Arena *arena, const Scenario *scenario, Paths paths) {
    size_t p = scenario->problem->dimension;
    RandomStream stream = {paths, 0, RANDOM_START, RANDOM_UNIFORM};
    return (StartSource){scenario->start, p,
                         random_open(arena, stream, scenario->start.vector ? 1 : p)};
}

void start_fill(StartSource *source, int64_t k, double *theta) {
    const Start *start = &source->start;
    size_t lanes = source->random.stream.paths.lanes;
    if (start->vector) {
        vector_spread(start->vector, source->dimension, lanes, theta);
        return;
    }
    const double *uniform = random_draw(&source->random, k);
    for (size_t i = 0; i < source->dimension * lanes; i++)
        theta[i] = start->low + (start->high - start->low) * uniform[i];
}

double *start_mean(Arena *arena, const Scenario *scenario) {
    const Start *start = &scenario->start;
    double *mean = arena_doubles(arena, scenario->problem->dimension);
    for (size_t j = 0; j < scenario->problem->dimension; j++)
        mean[j] = start->vector ? start->vector[j] : (start->low + start->high) / 2;
    return mean;
}

double start_mean_square(const Scenario *scenario) {
    const Start *start = &scenario->start;
    double p = (double)scenario->problem->dimension;
    double square =
        p * (start->low * start->low + start->low * start->high + start->high * start->high) / 3;
    if (start->vector)
        vector_distance_squared(start->vector, NULL, scenario->problem->dimension, 1, &square);
    return square;
}
