#include "predict/mean_path.h"

#include "loop/iterate.h"
#include "loop/start.h"
#include "loop/timeline.h"
#include "statistics/error_stats.h"

#include <string.h>

static const double AT_REST = 1e-9; // a distance from an equilibrium, as a part of the scale
static const double STEP_COST = 80;

static void answer(Search *search, Iterate *iterate, int64_t k) {
    for (size_t i = 0; i < iterate->evaluator_count; i++)
        search_term_at(search, &search->terms[i], iterate_theta(iterate),
                       iterate_reply(iterate, i, k));
}

static void follow(Arena *arena, const Judge *judge, Search *search, Iterate *iterate,
                   ErrorStats *errors) {
    const Scenario *scenario = &judge->delays.scenario;
    size_t p = iterate->dimension;
    answer(search, iterate, 0);
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        for (int64_t k = -scenario->evaluators[i].delay.hi; k < 0; k++)
            memcpy(iterate_reply(iterate, i, k), iterate_reply(iterate, i, 0), p * sizeof(double));
    }
    Timeline timeline =
        timeline_open(arena, scenario, injector_tables(arena, scenario), (Paths){.lanes = 1});
    double near = AT_REST * equilibria_scale(judge->equilibria, errors->norm[0]);
    for (int64_t resting = 0, reach = iterate_reach(scenario);
         iterate->n < scenario->steps && errors->diverged[0] == 0 && resting <= reach &&
         search->budget > 0;) {
        timeline_step(&timeline);
        iterate_step(iterate, timeline.picks);
        error_stats_observe(errors, iterate->n, iterate_theta(iterate));
        answer(search, iterate, iterate->n);
        bool is_near = points_distance(&judge->equilibria->points, iterate_theta(iterate)) <= near;
        resting = is_near ? resting + 1 : 0;
        search->budget -= STEP_COST + 4 * (double)p;
    }
}

MeanPath mean_path_follow(Arena *arena, const Judge *judge, double effort) {
    const Scenario *scenario = &judge->delays.scenario;
    size_t p = scenario->problem->dimension;
    double *theta = start_mean(arena, scenario);
    if (iterate_vectors(scenario, 0) * (double)(p * sizeof *theta) > MAX_ANALYSIS_BYTES)
        return (MeanPath){theta, NAN};
    Arena scratch = {0};
    Search search = search_for_equilibria(&scratch, scenario, judge->equilibria->mean_field);
    Iterate iterate = iterate_open(&scratch, scenario, p, 1, 0);
    ErrorStats errors = error_stats_open(&scratch, scenario, judge->equilibria, 1);
    search.budget = effort;
    memcpy(iterate_start(&iterate, -1), theta, p * sizeof *theta);
    error_stats_observe(&errors, 0, memcpy(iterate_theta(&iterate), theta, p * sizeof *theta));
    follow(&scratch, judge, &search, &iterate, &errors);
    memcpy(theta, iterate_theta(&iterate), p * sizeof *theta);
    MeanPath path = {errors.diverged[0] == 0 ? theta : NULL,
                     errors.peak && !judge->equilibria->no_root ? sqrt(errors.peak[0]) : NAN};
    arena_free(&scratch);
    return path;
}
