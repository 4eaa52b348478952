#include "predict/linear_loop.h"

#include "analysis/dense.h"
#include "formula/weight.h"
#include "loop/start.h"
#include "stability/noisy_loop.h"

bool linear_loop_has_the_noise(const Linearisation *linearisation) {
    bool has_all = true;
    FOR_EACH_LINEAR_GROUP(group, linearisation) {
        const ReplyNoise *own = &group->own;
        const Noise *added = &group->added;
        bool has_inputs = group->plan->model.problem->noise_inputs;
        has_all &= !own->multiplies && (own->memory == NOISE_WHITE || own->memory == NOISE_AR1) &&
                   !(own->covariance && added->correlation != 0 && !has_inputs) &&
                   !(added->relative > 0 &&
                     (has_inputs || added->correlation != 0 || linearisation->basis));
    }
    return has_all;
}

// What the group's reply would be at the root.
static const double *bias_of(Arena *arena, const Linearisation *linearisation,
                             const LinearGroup *group) {
    size_t p = linearisation->scenario->problem->dimension;
    const double *offset = linearisation_offset(arena, group);
    const double *shift = linearisation_shift(arena, linearisation);
    if (!shift)
        return linearisation_reduce(arena, linearisation, offset);
    double *slope = arena_doubles(arena, p), *bias = arena_doubles(arena, p);
    matrix_apply(&group->jacobian, 1, shift, NULL, slope, 1);
    matrix_apply(&group->gain, -1, slope, offset, bias, 1);
    return linearisation_reduce(arena, linearisation, bias);
}

static LinearTerm term_of(Arena *arena, const Linearisation *linearisation, const Delays *delays,
                          const LinearGroup *group) {
    const DelayLaw *law = &delays->laws[group->first];
    Linearisation at_origin = *linearisation; // where relative noise adds nothing
    at_origin.point = NULL;
    NoiseCovariances noise = noisy_loop_covariances(arena, &at_origin, group);
    size_t size = (size_t)linearisation->size, components = linearisation->components;
    double weight = *weight_table(arena, group->plan->weight, law->delays[0], law->delays[0]);
    double for_one = weight * weight / (double)components;
    return (LinearTerm){
        .matrix = dense_scaled(arena, weight, dense_from_rows(arena, (int)size, group->matrix),
                               size * size),
        .delay = law->delays[0],
        .first_step = max_i64(0, law->first_request + law->delays[0]),
        .covariance = dense_scaled(arena, for_one,
                                   noise.correlated ? noise.correlated : noise.white, size * size),
        .relative_covariance = dense_scaled(arena, for_one, noise.relative, size * size),
        .correlation = noise.correlated ? group->added.correlation : 0,
        .bias =
            dense_scaled(arena, weight, bias_of(arena, linearisation, group), size * components)};
}

LinearLoop linear_loop_make(Arena *arena, const Linearisation *linearisation,
                            const Delays *delays) {
    const Scenario *scenario = linearisation->scenario;
    double spread = scenario->start.vector ? 0 : scenario->start.high - scenario->start.low;
    LinearLoop loop = {
        .dimension = linearisation->size,
        .copies = (int64_t)linearisation->components,
        .term_count = (int)linearisation->group_count,
        .terms = arena_new(arena, LinearTerm, linearisation->group_count),
        .alpha = scenario->alpha.scale,
        .alpha_offset = scenario->alpha.offset,
        .alpha_power = scenario->alpha.power,
        .momentum = scenario->momentum,
        .root = linearisation_reduce(arena, linearisation, linearisation_root(linearisation)),
        .start = linearisation_reduce(arena, linearisation, start_mean(arena, scenario)),
        .start_variance = spread * spread / 12,
        .steps = scenario->steps,
        .bound = DIVERGED_RATIO *
                 equilibria_scale(linearisation->equilibria, start_mean_square(scenario))};
    for (size_t i = 0; i < linearisation->group_count; i++)
        loop.terms[i] = term_of(arena, linearisation, delays, &linearisation->groups[i]);
    return loop;
}
