#include "ensemble/local.h"

#include "loop/start.h"

enum { WORKING_VECTORS = 8 };

double local_bytes(const Scenario *scenario, size_t lanes) {
    return (iterate_vectors(scenario, 0) + WORKING_VECTORS) *
           (double)(scenario->problem->dimension * lanes * sizeof(double));
}

static bool answer(Local *local, int64_t k, const double *theta, Failure *failure) {
    Iterate *iterate = &local->iterate;
    for (size_t i = 0; i < iterate->evaluator_count; i++) {
        Evaluator *evaluator = local->evaluators[i];
        if (k < evaluator->first_request)
            continue;
        if (!evaluator_answer(evaluator, k, theta, iterate_reply(iterate, i, k), failure))
            return failure_wrap(failure, "the %s evaluator", evaluator->model->name);
        losses_report(&local->losses, i, k, evaluator->loss);
    }
    return true;
}

bool local_open(Arena *arena, const Scenario *scenario, const Equilibria *equilibria, Paths paths,
                Local *local, Failure *failure) {
    local->iterate = iterate_open(arena, scenario, scenario->problem->dimension, paths.lanes, 0);
    local->errors = error_stats_open(arena, scenario, equilibria, paths.lanes);
    local->losses = losses_open(arena, scenario, paths.lanes);
    local->evaluators = arena_new(arena, Evaluator *, scenario->evaluator_count);
    int64_t first = 1 - local->iterate.theta.depth;
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        const EvaluatorPlan *plan = &scenario->evaluators[i];
        int64_t first_request = delay_first_request(&plan->delay);
        local->evaluators[i] =
            plan->model.copy
                ? evaluator_open_copy(arena, &plan->model, local->evaluators[i - 1], failure)
                : evaluator_open(arena, &plan->model, paths, first_request, failure);
        if (!local->evaluators[i])
            return failure_wrap(failure, "the %s evaluator", plan->model.name);
        first = min_i64(first, first_request);
    }
    StartSource start = start_open(arena, scenario, paths);
    for (int64_t k = first; k <= 0; k++) {
        double *theta = iterate_start(&local->iterate, k);
        start_fill(&start, k, theta);
        if (!answer(local, k, theta, failure))
            return false;
    }
    error_stats_observe(&local->errors, 0, iterate_theta(&local->iterate));
    return true;
}

bool local_step(Local *local, const Pick *picks, bool by_lane, Failure *failure) {
    Iterate *iterate = &local->iterate;
    losses_use(&local->losses, iterate->n, picks, by_lane);
    (by_lane ? iterate_step_lanes : iterate_step)(iterate, picks);
    error_stats_observe(&local->errors, iterate->n, iterate_theta(iterate));
    return iterate->n == local->errors.steps ||
           answer(local, iterate->n, iterate_theta(iterate), failure);
}
