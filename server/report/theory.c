#include "report/theory.h"

#include "loop/delay.h"
#include "loop/iterate.h"
#include "loop/start.h"
#include "predict/predict.h"
#include "predict/tables.h"
#include "results/metrics.h"
#include "results/record.h"
#include "web/page.h"

#include <math.h>
#include <string.h>

// About the work for each cube of the matrices' size: to begin, and to draw a curve over delays.
static const double SET_UP_EFFORT = 5e3, CURVE_EFFORT = 2e5;

static const char *left_out(double effort) {
    return effort < THEORY_THOROUGH
               ? "left out to save time: `lagloop report` on the folder works longer"
               : "left out to save time: `lagloop predict` works longer";
}

json_t *theory_silent(const char *reason) {
    return json_pack("{so}", "reason", value_text(reason));
}

// `most` rows, or all if that is 0.
static void put_table(json_t *theory, const char *name, Table table, size_t most) {
    Arena scratch = {0};
    char *header = arena_print(&scratch, "%s", table.header);
    const char **names = arena_new(&scratch, const char *, table.width);
    for (size_t j = 0; j < table.width; j++)
        names[j] = strsep(&header, ",");
    json_object_set_new(theory, name,
                        page_columns(names, table.width, table.rows, table.count, most));
    arena_free(&scratch);
    if (table.note)
        json_object_set_new(json_object_get(theory, "notes"), name, value_text(table.note));
}

// NULL where the start is the same at every step.
static const double *drawn_history(Arena *arena, const FixedLoop *fixed) {
    const Scenario *scenario = fixed->scenario;
    if (scenario->start.vector)
        return NULL;
    size_t p = scenario->problem->dimension;
    int64_t longest = linear_loop_longest_delay(&fixed->loop);
    double *history = arena_doubles(arena, (size_t)(longest + 1) * p);
    StartSource source = start_open(arena, scenario, (Paths){scenario->seed, 0, .lanes = 1});
    for (int64_t k = -longest; k <= 0; k++)
        start_fill(&source, k, history + (size_t)(k + longest) * p);
    return history;
}

static json_t *with_tables(Arena *arena, FixedLoop *fixed, TheoryOptions options, bool has_curves) {
    double effort = options.effort;
    Prediction found = predict_loop(arena, fixed, has_curves ? UP_TO_ALL_WINDOWS : UP_TO_NO_SEARCH);
    json_t *prediction = prediction_json(arena, &found);
    json_t *theory = json_pack("{sO s{}}", "prediction", prediction, "notes");
    int64_t up_to = has_curves ? (int64_t)found.windows->steps.searched : 0;
    if (has_curves)
        put_table(theory, "growth", prediction_growth_table(arena, fixed, up_to, effort),
                  options.brief_rows);
    else
        json_object_set_new(json_object_get(theory, "notes"), "growth",
                            json_string(left_out(effort)));
    if (options.brief_rows)
        return theory;
    if (has_curves && options.has_locus)
        put_table(theory, "roots", prediction_root_table(arena, fixed, up_to, effort), 0);
    if (options.steps > 0 && fixed->scenario->problem->dimension <= LARGEST_LOGGED_THETA) {
        const double *history = options.is_one_path ? drawn_history(arena, fixed) : NULL;
        fixed->loop.steps = min_i64(options.steps, fixed->loop.steps);
        put_table(theory, "trajectory", prediction_trajectory_table(arena, fixed, history, effort),
                  0);
    }
    return theory;
}

// Theory is about the equilibrium that the result's verdict is about, wherever the start leads.
static const Equilibria *narrow(Arena *arena, const Equilibria *all, const json_t *summary) {
    const json_t *point = json_object_get(summary, "equilibrium");
    size_t p = all->mean_field->problem->dimension;
    if (all->points.count < 2 || json_array_size(point) != p)
        return all;
    double *theta = arena_doubles(arena, p);
    for (size_t i = 0; i < p; i++)
        theta[i] = value_to_number(json_array_get(point, i));
    Equilibria one = equilibria_only(all, points_nearest(&all->points, theta));
    return arena_copy(arena, &one, sizeof one);
}

// A real link, or a slider, can give other delays than the scenario's own law.
static bool law_explains(const FixedLoop *fixed, const int64_t *mean_delays) {
    FOR_EACH_GROUP(i, fixed->scenario) {
        const DelaySummary *law = &fixed->delays[i];
        if (delay_follows_clock(&fixed->scenario->evaluators[i].delay) &&
            fabs((double)(mean_delays[i] - law->delay)) > (law->varies ? law->deviation : 0))
            return false;
    }
    return true;
}

// Under the scenario's own delays, as `predict` has them, or else with the result's held fixed.
static FixedLoop *open_loop(Arena *arena, const Scenario *scenario, TheoryOptions options,
                            Failure *failure) {
    Equilibria all = options.equilibria ? *options.equilibria : equilibria_find(arena, scenario);
    FixedLoopOptions settings = {
        narrow(arena, arena_copy(arena, &all, sizeof all), options.summary),
        .effort = options.effort, .varied = options.varied};
    int64_t *delays = arena_new(arena, int64_t, scenario->evaluator_count);
    bool has_delays = metrics_read_mean_delays(scenario, options.summary, delays), has_auto = false;
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        has_auto |= scenario->evaluators[i].delay.kind == DELAY_AUTO;
    if (!has_delays || !has_auto) { // the result has made that search already
        FixedLoop *own = fixed_loop_open(arena, scenario, settings, failure);
        if (!own || !has_delays || law_explains(own, delays))
            return own;
    }
    settings.delays = delays;
    return fixed_loop_open(arena, scenario, settings, failure);
}

json_t *theory_json(const Scenario *scenario, TheoryOptions options) {
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        if (scenario->evaluators[i].model.has_other_rows)
            return theory_silent("an evaluator had rows of its own, which never left it");
    Arena arena = {0};
    Failure why;
    double cube = pow((double)linearisation_size(&arena, scenario), 3);
    FixedLoop *fixed = cube * SET_UP_EFFORT <= options.effort ||
                               fail(&why, "theory is %s", left_out(options.effort))
                           ? open_loop(&arena, scenario, options, &why)
                           : NULL;
    json_t *theory =
        fixed ? with_tables(&arena, fixed, options, cube * CURVE_EFFORT <= options.effort)
              : theory_silent(why.message);
    arena_free(&arena);
    return theory;
}
