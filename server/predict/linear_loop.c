#include "predict/linear_loop.h"

#include "analysis/dense.h"
#include "loop/start.h"
#include "stability/noisy_loop.h"

bool linear_loop_has_the_noise(const Linearisation *linearisation) {
    const Scenario *scenario = linearisation->scenario;
    bool has_all = true;
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        const ReplyNoise *own = &linearisation->noises[i];
        const Noise *added = &scenario->evaluators[i].model.noise;
        bool has_inputs = scenario->evaluators[i].model.problem->noise_inputs;
        has_all &= !own->multiplies && (own->memory == NOISE_WHITE || own->memory == NOISE_AR1) &&
                   !(own->covariance && added->correlation != 0 && !has_inputs) &&
                   !(added->relative > 0 &&
                     (has_inputs || added->correlation != 0 || linearisation->basis));
    }
    return has_all;
}

static const double *for_one_copy(Arena *arena, const Linearisation *linearisation,
                                  const double *covariance) {
    if (!covariance || linearisation->copies == 1)
        return covariance;
    return arena_copy(arena, &(double){*covariance / (double)linearisation->copies},
                      sizeof(double));
}

// What the term's reply would be at the root.
static const double *bias_of(Arena *arena, const Linearisation *linearisation, size_t i) {
    const Scenario *scenario = linearisation->scenario;
    size_t p = scenario->problem->dimension;
    const double *offset = linearisation_offset(arena, linearisation, i);
    const double *shift = linearisation_shift(arena, linearisation);
    if (!shift)
        return linearisation_reduce(arena, linearisation, offset);
    double *slope = arena_doubles(arena, p), *bias = arena_doubles(arena, p);
    matrix_apply(&linearisation->jacobians[i], 1, shift, NULL, slope, 1);
    matrix_apply(&scenario->evaluators[i].gain, -1, slope, offset, bias, 1);
    return linearisation_reduce(arena, linearisation, bias);
}

static LinearTerm term_of(Arena *arena, const Linearisation *linearisation, const DelayLaw *law,
                          size_t i) {
    Linearisation at_origin = *linearisation; // where relative noise adds nothing
    at_origin.point = NULL;
    NoiseCovariances noise = noisy_loop_covariances(arena, &at_origin, i);
    return (LinearTerm){
        .matrix = dense_from_rows(arena, linearisation->size, linearisation->matrices[i]),
        .delay = law->delays[0],
        .first_step = max_i64(0, law->first_request + law->delays[0]),
        .covariance =
            for_one_copy(arena, linearisation, noise.correlated ? noise.correlated : noise.white),
        .relative_covariance = for_one_copy(arena, linearisation, noise.relative),
        .correlation =
            noise.correlated ? linearisation->scenario->evaluators[i].model.noise.correlation : 0,
        .bias = bias_of(arena, linearisation, i)};
}

LinearLoop linear_loop_make(Arena *arena, const Linearisation *linearisation,
                            const Delays *delays) {
    const Scenario *scenario = linearisation->scenario;
    double spread = scenario->start.vector ? 0 : scenario->start.high - scenario->start.low;
    LinearLoop loop = {
        .dimension = linearisation->size,
        .copies = (int64_t)linearisation->copies,
        .term_count = (int)scenario->evaluator_count,
        .terms = arena_new(arena, LinearTerm, scenario->evaluator_count),
        .alpha = scenario->alpha.scale,
        .alpha_offset = scenario->alpha.offset,
        .alpha_power = scenario->alpha.power,
        .root = linearisation_reduce(arena, linearisation, linearisation_root(linearisation)),
        .start = linearisation_reduce(arena, linearisation, start_mean(arena, scenario)),
        .start_variance = spread * spread / 12,
        .steps = scenario->steps,
        .bound = DIVERGED_RATIO *
                 equilibria_scale(linearisation->equilibria, start_mean_square(scenario))};
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        loop.terms[i] = term_of(arena, linearisation, &delays->laws[i], i);
    return loop;
}
