#include "ensemble/simulate.h"

#include "base/machine.h"
#include "base/thread_pool.h"
#include "ensemble/block.h"
#include "equilibria/solve.h"
#include "loop/timeline.h"
#include "model/lanes.h"
#include "results/folder.h"
#include "results/metrics.h"
#include "results/recording.h"
#include "results/weights.h"
#include "scenario/read.h"
#include "stability/shadows.h"

enum { MAX_LANES = 32, LONG_VECTOR = 64, CACHE_BYTES = 1 << 20, SLOTS_PER_THREAD = 4 };
enum { MAX_DENSE_BYTES = 64 << 20 };
enum { MIN_SLOPES_FOR_SCATTER = 8, STANDARD_ERRORS_TO_CALL = 3 };

typedef struct {
    const SimulateOptions *options;
    Scenario scenario;
    Equilibria equilibria;
    Ensemble ensemble;
    ThreadPool pool;
    Totals totals, *slot_totals;
    Moments moments, *slot_moments;
    MeanField *mean_fields; // [thread]
    Histogram *delays;      // [thread][evaluator]
} Simulation;

static bool is_dense(const Scenario *scenario, const Equilibria *equilibria) {
    return scenario->problem->root_kind == ROOTS_AFFINE && equilibria->root_count &&
           growth_dimension(scenario, equilibria->roots->jacobians) > 1;
}

// A long theta fills vectors by itself, but lanes can share the reading of a dense matrix. The
// count must not depend on the threads, since paths are summed block by block. A program is a
// process for each lane.
static size_t choose_lanes(const Scenario *scenario, const Equilibria *equilibria, size_t paths) {
    size_t filled = (paths + LANE_MULTIPLE - 1) / LANE_MULTIPLE * LANE_MULTIPLE;
    bool fits_cache = local_bytes(scenario, MAX_LANES) <= CACHE_BYTES;
    if (!fits_cache && paths >= LANE_MULTIPLE && is_dense(scenario, equilibria) &&
        local_bytes(scenario, LANE_MULTIPLE) <= MAX_DENSE_BYTES)
        return LANE_MULTIPLE;
    if (paths == 1 || scenario->problem->type->runs_program ||
        (!fits_cache && scenario->problem->dimension >= LONG_VECTOR))
        return 1;
    return min_size(filled, fits_cache ? MAX_LANES : LANE_MULTIPLE);
}

static bool work(void *context, size_t job, size_t thread, Failure *failure) {
    Simulation *simulation = context;
    size_t slot = job % simulation->pool.slots;
    return block_run(&simulation->ensemble, &simulation->mean_fields[thread],
                     job * simulation->ensemble.lanes, &simulation->slot_totals[slot],
                     &simulation->slot_moments[slot], &simulation->delays[thread * MAX_EVALUATORS],
                     failure);
}

static bool take(void *context, size_t job, Failure *failure) {
    (void)failure;
    Simulation *simulation = context;
    size_t slot = job % simulation->pool.slots;
    Totals *totals = &simulation->totals, part = simulation->slot_totals[slot];
    totals->diverged += part.diverged;
    running_moments_merge(&totals->mean_square, part.mean_square);
    totals->missed += part.missed;
    running_moments_merge(&totals->loss, part.loss);
    running_moments_merge(&totals->accuracy, part.accuracy);
    running_moments_merge(&totals->tail, part.tail);
    totals->max_square = fmax(totals->max_square, part.max_square);
    if (simulation->ensemble.kept_paths)
        moments_merge(&simulation->moments, &simulation->slot_moments[slot]);
    if (simulation->options->progress)
        simulation->options->progress(simulation->options->context, job + 1, simulation->pool.jobs);
    return true;
}

static void plan(Arena *arena, Simulation *simulation) {
    const Scenario *scenario = &simulation->scenario;
    const SimulateOptions *options = simulation->options;
    simulation->equilibria = equilibria_find(arena, scenario);
    size_t lanes = choose_lanes(scenario, &simulation->equilibria, options->paths),
           blocks = (options->paths + lanes - 1) / lanes;
    size_t growth_paths =
        timeline_differs_by_lane(scenario) ? min_size(options->paths, GROWTH_PATHS) : 1;
    size_t threads = min_size(options->threads, blocks);
    simulation->ensemble =
        (Ensemble){.scenario = scenario,
                   .equilibria = &simulation->equilibria,
                   .paths = options->paths,
                   .lanes = lanes,
                   .growth_paths = simulation->equilibria.root_count ? growth_paths : 0,
                   .epsilon = options->epsilon,
                   .first_theta = arena_doubles(arena, scenario->problem->dimension),
                   .growth_reasons = arena_new(arena, const char *, growth_paths),
                   .slopes = arena_new(arena, Slope, growth_paths)};
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        simulation->ensemble.jitter_tables[i] =
            injector_table(arena, &scenario->evaluators[i].latency);
    simulation->mean_fields = arena_new(arena, MeanField, threads);
    for (size_t thread = 0; thread < threads; thread++)
        simulation->mean_fields[thread] =
            thread ? mean_field_open(arena, scenario->problem, solve_linear)
                   : *simulation->equilibria.mean_field;
    simulation->pool = (ThreadPool){
        blocks, threads, min_size(blocks, threads * SLOTS_PER_THREAD), simulation, work, take};
}

static bool make_room(Arena *arena, Simulation *simulation, Failure *failure) {
    const Scenario *scenario = &simulation->scenario;
    const SimulateOptions *options = simulation->options;
    const ThreadPool *pool = &simulation->pool;
    Ensemble *ensemble = &simulation->ensemble;
    SeriesShape shape = series_shape(scenario, min_size(options->keep, options->paths));
    if (options->folder && series_bytes(&shape, pool->slots) > machine_memory() / 4)
        return refuse(failure,
                      "%s: the series would not fit in memory: lower --keep, or raise `log_every`",
                      scenario->name);
    // The delay rule's own rings are at most as large as the replies'.
    double block_bytes = 3 * local_bytes(scenario, ensemble->lanes) +
                         draws_bytes(scenario) * (double)ensemble->lanes;
    if (!machine_check_memory((double)pool->threads * block_bytes +
                                  (double)ensemble->growth_paths *
                                      shadows_bytes(scenario, ensemble->equilibria),
                              scenario->name, failure))
        return false;
    simulation->slot_totals = arena_new(arena, Totals, pool->slots);
    simulation->slot_moments = arena_new(arena, Moments, pool->slots);
    simulation->delays = arena_new(arena, Histogram, pool->threads * MAX_EVALUATORS);
    for (size_t i = 0; i < pool->threads * MAX_EVALUATORS; i++)
        simulation->delays[i] = histogram_open(arena);
    if (!options->folder)
        return true;
    simulation->moments = moments_open(arena, &shape);
    for (size_t slot = 0; slot < pool->slots; slot++)
        simulation->slot_moments[slot] = moments_open(arena, &shape);
    ensemble->kept_paths = series_open_paths(arena, &shape);
    return true;
}

// The mean of the paths' slopes. With enough of them, their scatter says how sure it is.
static Verdict joint_verdict(const Ensemble *ensemble) {
    if (!ensemble->growth_paths)
        return (Verdict){NAN, STABILITY_UNKNOWN, ensemble->equilibria->reason};
    for (size_t path = 0; path < ensemble->growth_paths; path++)
        if (ensemble->growth_reasons[path])
            return (Verdict){NAN, STABILITY_UNKNOWN, ensemble->growth_reasons[path]};
    RunningMoments rates = {0}, spreads = {0};
    double least = 0;
    for (const Slope *slope = ensemble->slopes; slope < ensemble->slopes + ensemble->growth_paths;
         slope++) {
        if (!isfinite(slope->rate))
            return growth_verdict(*slope);
        running_moments_add(&rates, slope->rate);
        running_moments_add(&spreads, slope->spread);
        least += slope->least / (double)ensemble->growth_paths;
    }
    double spread = rates.count < MIN_SLOPES_FOR_SCATTER
                        ? spreads.mean
                        : STANDARD_ERRORS_TO_CALL * running_moments_standard_error(rates);
    return growth_verdict((Slope){rates.mean, spread, least});
}

static void put_errors(json_t *result, const Simulation *simulation) {
    const Totals *totals = &simulation->totals;
    const char *no_root = totals->missed ? ROOT_MISSED : simulation->equilibria.reason;
    const char *reason = no_root ? no_root : totals->diverged ? "some paths diverged" : NULL;
    RunningMoments squares = reason ? (RunningMoments){0} : totals->mean_square;
    metrics_put(result, "mean_square", running_moments_mean(squares), reason);
    metrics_put(result, "standard_error", running_moments_standard_error(squares),
                reason ? reason : "it takes two paths or more");
    metrics_put(result, "max_error", reason ? NAN : sqrt(totals->max_square), reason);
    if (totals->diverged && !no_root)
        metrics_put(result, "mean_square_of_the_rest", running_moments_mean(totals->mean_square),
                    "every path diverged");
    metrics_put(result, "epsilon", simulation->options->epsilon, NULL);
    metrics_put(result, "tail_probability", no_root ? NAN : totals->tail.mean, no_root);
}

static json_t *result_of(Simulation *simulation, Nanoseconds spent) {
    const Scenario *scenario = &simulation->scenario;
    json_t *result =
        json_pack("{sI sI sI}", "paths", (json_int_t)simulation->options->paths, "steps",
                  (json_int_t)scenario->steps, "diverged", (json_int_t)simulation->totals.diverged);
    put_errors(result, simulation);
    const Totals *totals = &simulation->totals;
    metrics_put_score(result, simulation->mean_fields,
                      totals->diverged ? (Score){NAN, NAN}
                                       : (Score){totals->loss.mean, totals->accuracy.mean},
                      totals->diverged ? "some paths diverged" : NULL);
    metrics_put_verdict(result, totals->missed ? (Verdict){NAN, STABILITY_UNKNOWN, ROOT_MISSED}
                                               : joint_verdict(&simulation->ensemble));
    metrics_put_problem(result, scenario, &simulation->equilibria);
    metrics_put_theta(result, simulation->ensemble.first_theta, scenario->problem->dimension);
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        for (size_t thread = 1; thread < simulation->pool.threads; thread++)
            histogram_merge(&simulation->delays[i],
                            &simulation->delays[thread * MAX_EVALUATORS + i]);
        json_object_set_new(result, scenario->evaluators[i].model.role,
                            json_pack("{so}", "delay", metrics_of_delays(&simulation->delays[i])));
    }
    metrics_put(result, "seconds", seconds_from(spent), NULL);
    return result;
}

static bool write_files(Arena *arena, const Simulation *simulation, json_t *result,
                        Failure *failure) {
    const char *folder = staging_open(arena, simulation->options->folder, SIMULATE_FILES, failure);
    json_t *stored = value_owned(arena, recording_start_record(&simulation->scenario));
    json_object_set_new(stored, "type", json_string("simulate"));
    json_object_set(stored, "result", result);
    bool ok = folder &&
              series_write(folder, &simulation->moments, simulation->ensemble.kept_paths,
                           simulation->options->paths, failure) &&
              weights_write(folder, simulation->scenario.problem, simulation->ensemble.first_theta,
                            failure) &&
              folder_write_json(folder, SIMULATE_FILE, stored, failure);
    return staging_close(simulation->options->folder, SIMULATE_FILES, ok, failure);
}

json_t *simulate_run(Arena *arena, const Scenario *scenario, const SimulateOptions *options,
                     Failure *failure) {
    Nanoseconds began = clock_now();
    Simulation simulation = {.options = options, .scenario = *scenario};
    const char *folder = options->folder;
    scenario_use_program(&simulation.scenario, options->program);
    if (!evaluator_check_program(&simulation.scenario.evaluators->model, failure) ||
        !latency_check_injectable(scenario, failure) ||
        (folder && !folder_check_unused(folder, SIMULATE_FILES, failure)) ||
        !delay_bound_all(&simulation.scenario, (Nanoseconds[MAX_EVALUATORS]){0},
                         options->choose_delay, failure))
        return NULL;
    plan(arena, &simulation);
    if (!make_room(arena, &simulation, failure) || (folder && !folder_make(folder, failure)) ||
        !thread_pool_run(&simulation.pool, failure))
        return NULL;
    json_t *result = value_owned(arena, result_of(&simulation, clock_now() - began));
    return !folder || write_files(arena, &simulation, result, failure) ? result : NULL;
}
