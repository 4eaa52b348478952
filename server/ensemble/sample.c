#include "ensemble/sample.h"

#include "base/machine.h"
#include "base/thread_pool.h"
#include "ensemble/stopwatch.h"
#include "equilibria/solve.h"
#include "loop/timeline.h"
#include "model/lanes.h"

enum { MAX_LANES = 32, LONG_VECTOR = 64, CACHE_BYTES = 1 << 20, SLOTS_PER_THREAD = 4 };
enum { MAX_DENSE_BYTES = 64 << 20 };

typedef struct {
    SampleOptions options;
    Ensemble ensemble;
    ThreadPool pool;
    Sample *sample;
    PathTotals *slot_totals;
    Moments *slot_moments;
    Scoreboard **slot_boards;
    Worker *workers; // [thread]
} Sampling;

static bool is_dense(const Scenario *scenario) {
    Arena scratch = {0};
    bool result =
        scenario->problem->root_kind == ROOTS_AFFINE && linearisation_size(&scratch, scenario) > 1;
    arena_free(&scratch);
    return result;
}

// One path of a fleet takes far less of the cache than several, and its copies go side by side.
static bool copies_fill_lanes(const Scenario *scenario) {
    size_t alone = 0;
    FOR_EACH_GROUP(i, scenario) {
        const EvaluatorPlan *plan = &scenario->evaluators[i];
        alone +=
            plan_copies_are_alike(plan) ? plan->model.count % LANE_MULTIPLE : plan->model.count;
    }
    return scenario->evaluator_count >= max_size(LARGEST_BATCH_OF_COPIES, MAX_LANES * alone);
}

// A long theta fills vectors by itself, but lanes can share the reading of a dense matrix. The
// count must not depend on the threads, since paths are summed block by block. A program is a
// process for each lane.
static size_t choose_lanes(const Scenario *scenario, size_t paths) {
    size_t filled = (paths + LANE_MULTIPLE - 1) / LANE_MULTIPLE * LANE_MULTIPLE;
    bool fits_cache = local_bytes(scenario, MAX_LANES) <= CACHE_BYTES;
    if (paths == 1 || scenario->problem->type->runs_program || local_needs_clock(scenario) ||
        copies_fill_lanes(scenario))
        return 1;
    if (!fits_cache && paths >= LANE_MULTIPLE && is_dense(scenario) &&
        local_bytes(scenario, LANE_MULTIPLE) <= MAX_DENSE_BYTES)
        return LANE_MULTIPLE;
    if (!fits_cache && scenario->problem->dimension >= LONG_VECTOR)
        return 1;
    return min_size(filled, fits_cache ? MAX_LANES : LANE_MULTIPLE);
}

static bool work(void *context, size_t job, size_t thread, Failure *failure) {
    Sampling *sampling = context;
    size_t slot = job % sampling->pool.slots;
    return block_run(&sampling->ensemble, &sampling->workers[thread],
                     job * sampling->ensemble.lanes, &sampling->slot_totals[slot],
                     &sampling->slot_moments[slot], sampling->slot_boards[slot], failure);
}

static bool take(void *context, size_t job, Failure *failure) {
    Sampling *sampling = context;
    size_t slot = job % sampling->pool.slots;
    PathTotals *totals = &sampling->sample->totals, part = sampling->slot_totals[slot];
    totals->diverged += part.diverged;
    totals->missed += part.missed;
    running_moments_merge(&totals->mean_square, part.mean_square);
    running_moments_merge(&totals->loss, part.loss);
    running_moments_merge(&totals->accuracy, part.accuracy);
    running_moments_merge(&totals->tail, part.tail);
    averaged_merge(&totals->averaged, &part.averaged);
    cycles_merge(&totals->cycles, &part.cycles);
    totals->max_square = fmax(totals->max_square, part.max_square);
    totals->peak_square = fmax(totals->peak_square, part.peak_square);
    if (sampling->options.series)
        moments_merge(&sampling->sample->moments, &sampling->slot_moments[slot]);
    if (sampling->options.scored)
        scoreboard_merge(sampling->sample->board, sampling->slot_boards[slot]);
    if (sampling->options.progress)
        sampling->options.progress(sampling->options.context, job + 1, sampling->pool.jobs);
    return cancel_check(sampling->options.cancel, failure);
}

static bool check_room(const Sampling *sampling, Failure *failure) {
    const Scenario *scenario = sampling->ensemble.scenario;
    const SeriesShape *series = sampling->options.series;
    if (series && series_bytes(series, sampling->pool.slots) > machine_memory() / 4)
        return refuse(failure,
                      "%s: the series would not fit in memory: lower --keep, or raise `log_every`",
                      scenario->name);
    double block_bytes = 2 * local_bytes(scenario, sampling->ensemble.lanes) +
                         timeline_bytes(scenario, sampling->ensemble.jitter_tables) *
                             (double)sampling->ensemble.lanes;
    if (series || sampling->options.scored)
        block_bytes += stopwatch_bytes(scenario) * (double)sampling->ensemble.lanes;
    return machine_check_memory((double)sampling->pool.threads * block_bytes, scenario->name,
                                failure);
}

static void prepare_scoring(Arena *arena, Sampling *sampling) {
    const SampleOptions *options = &sampling->options;
    sampling->slot_boards = arena_new(arena, Scoreboard *, sampling->pool.slots);
    if (!options->scored)
        return;
    for (size_t slot = 0; slot < sampling->pool.slots; slot++)
        sampling->slot_boards[slot] = scoreboard_open(arena, options->scored->rows);
    for (size_t thread = 0; thread < sampling->pool.threads; thread++)
        sampling->workers[thread].scorer =
            scorer_open(arena, sampling->ensemble.scenario, options->evaluate, -1);
}

static void make_room(Arena *arena, Sampling *sampling) {
    Ensemble *ensemble = &sampling->ensemble;
    const Scenario *scenario = ensemble->scenario;
    const Equilibria *equilibria = ensemble->judge->equilibria;
    const ThreadPool *pool = &sampling->pool;
    const SeriesShape *series = sampling->options.series;
    ensemble->first_theta = arena_doubles(arena, scenario->problem->dimension);
    if (scenario->averages)
        ensemble->first_mean = arena_doubles(arena, scenario->problem->dimension);
    sampling->slot_totals = arena_new(arena, PathTotals, pool->slots);
    sampling->slot_moments = arena_new(arena, Moments, pool->slots);
    sampling->workers = arena_new(arena, Worker, pool->threads);
    for (Worker *worker = sampling->workers; worker < sampling->workers + pool->threads; worker++) {
        worker->mean_field = worker == sampling->workers
                                 ? *equilibria->mean_field
                                 : mean_field_open(arena, scenario->problem, solve_linear);
        worker->settled = arena_new(arena, size_t, equilibria->points.count);
        worker->counts = arena_new(arena, ReplyCounts, scenario->evaluator_count);
        worker->delays = arena_new(arena, Histogram, scenario->evaluator_count);
        FOR_EACH_GROUP(i, scenario)
            worker->delays[i] = histogram_open(arena);
    }
    if (!series)
        return;
    sampling->sample->moments = moments_open(arena, series);
    for (size_t slot = 0; slot < pool->slots; slot++)
        sampling->slot_moments[slot] = moments_open(arena, series);
    ensemble->kept_paths = series_open_paths(arena, series);
}

static void gather(const Sampling *sampling) {
    const Ensemble *ensemble = &sampling->ensemble;
    Worker *first = sampling->workers;
    for (const Worker *worker = first + 1; worker < first + sampling->pool.threads; worker++) {
        FOR_EACH_GROUP(i, ensemble->scenario) {
            histogram_merge(&first->delays[i], &worker->delays[i]);
            reply_counts_add(&first->counts[i], worker->counts[i]);
        }
        for (size_t i = 0; i < ensemble->judge->equilibria->points.count; i++)
            first->settled[i] += worker->settled[i];
    }
    Sample *sample = sampling->sample;
    sample->ends = (PathEnds){ensemble->paths, sample->totals.diverged, first->settled,
                              sample->totals.missed > 0};
    sample->theta = ensemble->first_theta;
    sample->averaged = ensemble->first_mean;
    sample->delays = first->delays;
    sample->counts = first->counts;
    sample->kept_paths = ensemble->kept_paths;
}

bool sample_draw(Arena *arena, const Scenario *scenario, const Judge *judge, SampleOptions options,
                 Sample *sample, Failure *failure) {
    size_t lanes = choose_lanes(scenario, options.paths);
    size_t blocks = (options.paths + lanes - 1) / lanes,
           threads = min_size(options.threads, blocks);
    Sampling sampling = {
        options,
        {scenario, judge, injector_tables(arena, scenario), .paths = options.paths, .lanes = lanes,
         .epsilon = options.epsilon, .verdict = options.verdict, .scored = options.scored},
        {blocks, threads, min_size(blocks, threads * SLOTS_PER_THREAD), &sampling, work, take},
        .sample = sample};
    *sample = (Sample){0};
    if (!check_room(&sampling, failure))
        return false;
    make_room(arena, &sampling);
    if (options.scored)
        sample->board = scoreboard_open(arena, options.scored->rows);
    Arena scoring = {0}; // its programs end with the paths
    prepare_scoring(&scoring, &sampling);
    bool ok = thread_pool_run(&sampling.pool, failure);
    arena_free(&scoring);
    if (ok)
        gather(&sampling);
    return ok;
}
