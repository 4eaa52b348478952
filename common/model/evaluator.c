#include "model/evaluator.h"

size_t evaluator_state_size(const EvaluatorModel *model) {
    return model->problem->state_size + noise_state_size(&model->noise);
}

Evaluator *evaluator_open(Arena *arena, const EvaluatorModel *model, Paths paths,
                          int64_t first_request, Failure *failure) {
    const Problem *problem = model->problem;
    double *state = arena_doubles(arena, evaluator_state_size(model) * paths.lanes);
    Evaluator *evaluator = arena_new(arena, Evaluator, 1);
    *evaluator = (Evaluator){
        .model = model,
        .problem = problem,
        .paths = paths,
        .first_request = first_request,
        .state = state,
        .noise = noise_open(arena, &model->noise, paths, model->stream,
                            state + problem->state_size * paths.lanes),
    };
    if (problem->type->open && !problem->type->open(evaluator, arena, failure))
        return NULL;
    return evaluator;
}

bool evaluator_answer(Evaluator *evaluator, int64_t k, const double *theta, double *y,
                      Failure *failure) {
    const Problem *problem = evaluator->problem;
    if (!problem->type->evaluate(evaluator, k, theta, y, failure))
        return false;
    noise_add(&evaluator->noise, k, k == evaluator->first_request, theta, problem->dimension, y);
    return true;
}
