#include "ensemble/simulate.h"

#include "base/crew.h"
#include "base/machine.h"
#include "ensemble/block.h"
#include "ensemble/timeline.h"
#include "loop/shadows.h"
#include "loop/solve.h"
#include "model/lanes.h"
#include "results/figures.h"
#include "results/folder.h"
#include "results/recording.h"
#include "results/weights.h"
#include "scenario/read.h"

enum { MOST_LANES = 32, LONG_VECTOR = 64, CACHE_BYTES = 1 << 20, SLOTS_PER_THREAD = 4 };
enum { MOST_DENSE_BYTES = 64 << 20 };
enum { LEAST_SLOPES_FOR_SCATTER = 8, STANDARD_ERRORS_TO_CALL = 3 };

typedef struct {
    const SimulateOptions *options;
    Scenario scenario;
    Target target;
    Ensemble ensemble;
    Crew crew;
    Totals totals, *slot_totals;
    Moments moments, *slot_moments;
    Gauge *gauges;     // [thread]
    Histogram *delays; // [thread][evaluator]
} Simulation;

static bool is_dense(const Scenario *scenario, const Target *target) {
    return scenario->problem->root_kind == ROOTS_AFFINE && target->root_count &&
           growth_dimension(scenario, target->roots->jacobians) > 1;
}

// A long theta fills vectors by itself, but lanes can share the reading of a dense matrix. The
// count must not depend on the threads, since paths are summed block by block. A program is a
// process for each lane.
static size_t choose_lanes(const Scenario *scenario, const Target *target, size_t paths) {
    size_t filled = (paths + LANE_MULTIPLE - 1) / LANE_MULTIPLE * LANE_MULTIPLE;
    bool fits_cache = local_bytes(scenario, MOST_LANES) <= CACHE_BYTES;
    if (!fits_cache && paths >= LANE_MULTIPLE && is_dense(scenario, target) &&
        local_bytes(scenario, LANE_MULTIPLE) <= MOST_DENSE_BYTES)
        return LANE_MULTIPLE;
    if (paths == 1 || scenario->problem->type->runs_program ||
        (!fits_cache && scenario->problem->dimension >= LONG_VECTOR))
        return 1;
    return min_size(filled, fits_cache ? MOST_LANES : LANE_MULTIPLE);
}

static bool work(void *context, size_t job, size_t thread, Failure *failure) {
    Simulation *simulation = context;
    size_t slot = job % simulation->crew.slots;
    return block_run(&simulation->ensemble, &simulation->gauges[thread],
                     job * simulation->ensemble.lanes, &simulation->slot_totals[slot],
                     &simulation->slot_moments[slot], &simulation->delays[thread * MOST_EVALUATORS],
                     failure);
}

static bool take(void *context, size_t job, Failure *failure) {
    (void)failure;
    Simulation *simulation = context;
    size_t slot = job % simulation->crew.slots;
    Totals *totals = &simulation->totals, part = simulation->slot_totals[slot];
    totals->diverged += part.diverged;
    tally_merge(&totals->mean_square, part.mean_square);
    totals->missed += part.missed;
    tally_merge(&totals->loss, part.loss);
    tally_merge(&totals->accuracy, part.accuracy);
    tally_merge(&totals->tail, part.tail);
    totals->max_square = fmax(totals->max_square, part.max_square);
    if (simulation->ensemble.kept_paths)
        moments_merge(&simulation->moments, &simulation->slot_moments[slot]);
    if (simulation->options->progress)
        simulation->options->progress(simulation->options->context, job + 1, simulation->crew.jobs);
    return true;
}

static void plan(Arena *arena, Simulation *simulation) {
    const Scenario *scenario = &simulation->scenario;
    const SimulateOptions *options = simulation->options;
    simulation->target = target_find(arena, scenario);
    size_t lanes = choose_lanes(scenario, &simulation->target, options->paths),
           blocks = (options->paths + lanes - 1) / lanes;
    size_t growth_paths =
        timeline_differs_by_lane(scenario) ? min_size(options->paths, GROWTH_PATHS) : 1;
    size_t threads = min_size(options->threads, blocks);
    simulation->ensemble =
        (Ensemble){.scenario = scenario,
                   .target = &simulation->target,
                   .paths = options->paths,
                   .lanes = lanes,
                   .growth_paths = simulation->target.root_count ? growth_paths : 0,
                   .epsilon = options->epsilon,
                   .first_theta = arena_doubles(arena, scenario->problem->dimension),
                   .growth_reasons = arena_new(arena, const char *, growth_paths),
                   .slopes = arena_new(arena, Slope, growth_paths)};
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        simulation->ensemble.jitter_tables[i] =
            injector_table(arena, &scenario->evaluators[i].latency);
    simulation->gauges = arena_new(arena, Gauge, threads);
    for (size_t thread = 0; thread < threads; thread++)
        simulation->gauges[thread] =
            thread ? gauge_open(arena, scenario->problem, solve_linear) : *simulation->target.gauge;
    simulation->crew = (Crew){blocks,     threads, min_size(blocks, threads * SLOTS_PER_THREAD),
                              simulation, work,    take};
}

static bool make_room(Arena *arena, Simulation *simulation, Failure *failure) {
    const Scenario *scenario = &simulation->scenario;
    const SimulateOptions *options = simulation->options;
    const Crew *crew = &simulation->crew;
    Ensemble *ensemble = &simulation->ensemble;
    SeriesShape shape = series_shape(scenario, min_size(options->keep, options->paths));
    if (options->folder && series_bytes(&shape, crew->slots) > machine_memory() / 4)
        return refuse(failure,
                      "%s: the series would not fit in memory: lower --keep, or raise `log_every`",
                      scenario->name);
    // The delay rule's own rings are at most as large as the replies'.
    double block_bytes = 3 * local_bytes(scenario, ensemble->lanes);
    if (!machine_check_memory((double)crew->threads * block_bytes +
                                  (double)ensemble->growth_paths *
                                      shadows_bytes(scenario, ensemble->target),
                              scenario->name, failure))
        return false;
    simulation->slot_totals = arena_new(arena, Totals, crew->slots);
    simulation->slot_moments = arena_new(arena, Moments, crew->slots);
    simulation->delays = arena_new(arena, Histogram, crew->threads * MOST_EVALUATORS);
    for (size_t i = 0; i < crew->threads * MOST_EVALUATORS; i++)
        simulation->delays[i] = histogram_open(arena);
    if (!options->folder)
        return true;
    simulation->moments = moments_open(arena, &shape);
    for (size_t slot = 0; slot < crew->slots; slot++)
        simulation->slot_moments[slot] = moments_open(arena, &shape);
    ensemble->kept_paths = series_open_paths(arena, &shape);
    return true;
}

// The mean of the paths' slopes. With enough of them, their scatter says how sure it is.
static Verdict joint_verdict(const Ensemble *ensemble) {
    if (!ensemble->growth_paths)
        return (Verdict){NAN, STABILITY_UNKNOWN, ensemble->target->reason};
    for (size_t path = 0; path < ensemble->growth_paths; path++)
        if (ensemble->growth_reasons[path])
            return (Verdict){NAN, STABILITY_UNKNOWN, ensemble->growth_reasons[path]};
    Tally rates = {0}, spreads = {0};
    double least = 0;
    for (const Slope *slope = ensemble->slopes; slope < ensemble->slopes + ensemble->growth_paths;
         slope++) {
        if (!isfinite(slope->rate))
            return growth_verdict(*slope);
        tally_add(&rates, slope->rate);
        tally_add(&spreads, slope->spread);
        least += slope->least / (double)ensemble->growth_paths;
    }
    double spread = rates.count < LEAST_SLOPES_FOR_SCATTER
                        ? spreads.mean
                        : STANDARD_ERRORS_TO_CALL * tally_standard_error(rates);
    return growth_verdict((Slope){rates.mean, spread, least});
}

static void put_errors(json_t *result, const Simulation *simulation) {
    const Totals *totals = &simulation->totals;
    const char *no_root = totals->missed ? TARGET_MISSED : simulation->target.reason;
    const char *reason = no_root ? no_root : totals->diverged ? "some paths diverged" : NULL;
    Tally squares = reason ? (Tally){0} : totals->mean_square;
    figures_put(result, "mean_square", tally_mean(squares), reason);
    figures_put(result, "standard_error", tally_standard_error(squares),
                reason ? reason : "it takes two paths or more");
    figures_put(result, "max_error", reason ? NAN : sqrt(totals->max_square), reason);
    if (totals->diverged && !no_root)
        figures_put(result, "mean_square_of_the_rest", tally_mean(totals->mean_square),
                    "every path diverged");
    figures_put(result, "epsilon", simulation->options->epsilon, NULL);
    figures_put(result, "tail_probability", no_root ? NAN : totals->tail.mean, no_root);
}

static json_t *result_of(Simulation *simulation, Nanoseconds spent) {
    const Scenario *scenario = &simulation->scenario;
    json_t *result =
        json_pack("{sI sI sI}", "paths", (json_int_t)simulation->options->paths, "steps",
                  (json_int_t)scenario->steps, "diverged", (json_int_t)simulation->totals.diverged);
    put_errors(result, simulation);
    const Totals *totals = &simulation->totals;
    figures_put_score(result, simulation->gauges,
                      totals->diverged ? (Score){NAN, NAN}
                                       : (Score){totals->loss.mean, totals->accuracy.mean},
                      totals->diverged ? "some paths diverged" : NULL);
    figures_put_verdict(result, totals->missed ? (Verdict){NAN, STABILITY_UNKNOWN, TARGET_MISSED}
                                               : joint_verdict(&simulation->ensemble));
    figures_put_problem(result, scenario, &simulation->target);
    figures_put_theta(result, simulation->ensemble.first_theta, scenario->problem->dimension);
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        for (size_t thread = 1; thread < simulation->crew.threads; thread++)
            histogram_merge(&simulation->delays[i],
                            &simulation->delays[thread * MOST_EVALUATORS + i]);
        json_object_set_new(result, scenario->evaluators[i].model.role,
                            json_pack("{so}", "delay", figures_of_delays(&simulation->delays[i])));
    }
    figures_put(result, "seconds", seconds_from(spent), NULL);
    return result;
}

static bool write_files(Arena *arena, const Simulation *simulation, json_t *result,
                        Failure *failure) {
    const char *folder = simulation->options->folder;
    json_t *stored = value_owned(arena, recording_start_record(&simulation->scenario));
    json_object_set_new(stored, "type", json_string("simulate"));
    json_object_set(stored, "result", result);
    return series_write(folder, &simulation->moments, simulation->ensemble.kept_paths,
                        simulation->options->paths, failure) &&
           weights_write(folder, simulation->scenario.problem, simulation->ensemble.first_theta,
                         failure) &&
           folder_write_json(folder, SIMULATE_FILE, stored, failure);
}

json_t *simulate_run(Arena *arena, const Scenario *scenario, const SimulateOptions *options,
                     Failure *failure) {
    Nanoseconds began = clock_now();
    Simulation simulation = {.options = options, .scenario = *scenario};
    const char *folder = options->folder;
    scenario_use_program(&simulation.scenario, options->program);
    if (!evaluator_check_program(&simulation.scenario.evaluators->model, failure) ||
        !latency_check_injectable(scenario, failure) ||
        (folder &&
         !folder_check_unused(folder, NAMES(SIMULATE_FILE, MOMENTS_FILE, PATHS_FILE, WEIGHTS_FILE),
                              failure)) ||
        !delay_bound_all(&simulation.scenario, (Nanoseconds[MOST_EVALUATORS]){0},
                         options->choose_delay, failure))
        return NULL;
    plan(arena, &simulation);
    if (!make_room(arena, &simulation, failure) || (folder && !folder_make(folder, failure)) ||
        !crew_run(&simulation.crew, failure))
        return NULL;
    json_t *result = value_owned(arena, result_of(&simulation, clock_now() - began));
    return !folder || write_files(arena, &simulation, result, failure) ? result : NULL;
}
