#include "ensemble/block.h"

#include "loop/timeline.h"
#include "statistics/delay_stats.h"

typedef struct {
    const Ensemble *ensemble;
    Worker *worker;
    double *theta; // one lane's
    Moments *moments;
    Paths paths;
    size_t used; // the other lanes only fill the vector
    Local local;
    Timeline timeline;
    size_t first_alive; // lanes before it have diverged
} PathBlock;

static void copy_lane(const PathBlock *block, size_t lane, double *theta) {
    const Iterate *iterate = &block->local.iterate;
    for (size_t j = 0; j < iterate->dimension; j++)
        theta[j] = iterate_theta(iterate)[j * iterate->lanes + lane];
}

// A fixed delay is counted once, at the end.
static void count_delays(PathBlock *block, size_t i) {
    const Timeline *timeline = &block->timeline;
    const Pick *picks = timeline->picks + i * timeline->lanes;
    Histogram *pooled = &block->worker->delays[scenario_group_of(timeline->scenario, i)],
              delays = *pooled;
    size_t distinct = timeline->by_lane ? block->used : 1;
    int64_t times = timeline->by_lane ? 1 : (int64_t)block->used;
    for (size_t lane = 0; lane < distinct; lane++)
        delay_stats_add(&delays, picks[lane], times);
    *pooled = delays;
}

static bool step(PathBlock *block, Failure *failure) {
    const Scenario *scenario = block->ensemble->scenario;
    timeline_step(&block->timeline);
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        if (!delay_is_fixed(&scenario->evaluators[i].delay))
            count_delays(block, i);
    return local_step(&block->local, block->timeline.picks, block->timeline.by_lane, failure);
}

// Path 0 ends where a run would: at its last step, or as it diverges.
static void observe(PathBlock *block) {
    const Ensemble *ensemble = block->ensemble;
    const ErrorStats *errors = &block->local.errors;
    if (ensemble->kept_paths)
        series_observe(block->moments, ensemble->kept_paths, &block->local, block->paths,
                       block->used);
    if (block->paths.first == 0 && block->first_alive == 0 &&
        (errors->diverged[0] != 0 || block->local.iterate.n == errors->steps))
        copy_lane(block, 0, ensemble->first_theta);
    while (block->first_alive < block->used && errors->diverged[block->first_alive] != 0)
        block->first_alive++;
}

static void add_average(PathBlock *block, size_t lane, PathTotals *totals) {
    const Ensemble *ensemble = block->ensemble;
    double *mean = block->paths.first + lane ? block->theta : ensemble->first_mean;
    error_stats_average(&block->local.errors, lane, mean);
    averaged_add(&totals->averaged, ensemble->judge->equilibria, &block->worker->mean_field, mean);
}

static void judge_end(PathBlock *block, size_t lane, PathTotals *totals) {
    const Scenario *scenario = block->ensemble->scenario;
    const Judge *judge = block->ensemble->judge;
    if (scenario->problem->root_kind == ROOTS_AFFINE) {
        block->worker->settled[0]++;
        return;
    }
    copy_lane(block, lane, block->theta);
    size_t place = judge_place(judge, &block->worker->mean_field, block->theta);
    if (place != NOWHERE)
        block->worker->settled[place]++;
    double growth =
        block->ensemble->verdict ? verdict_unstable_growth(block->ensemble->verdict, place) : NAN;
    if (!isnan(growth))
        cycles_add(&totals->cycles, block->local.errors.cycles, lane, growth);
    Score score = mean_field_score(&block->worker->mean_field, block->theta);
    if (scenario->problem->type->runs_program)
        score.loss = losses_mean(&block->local.losses, lane);
    running_moments_add(&totals->loss, score.loss);
    running_moments_add(&totals->accuracy, score.accuracy);
    totals->missed +=
        equilibria_miss_root(judge->equilibria, scenario, &block->worker->mean_field, block->theta);
}

static void sum_up(PathBlock *block, PathTotals *totals) {
    const Scenario *scenario = block->ensemble->scenario;
    const ErrorStats *errors = &block->local.errors;
    int64_t n = block->local.iterate.n, window = error_stats_window(errors->steps);
    double unmade = (double)min_i64(errors->steps - n, window);
    *totals = (PathTotals){0};
    for (size_t lane = 0; lane < block->used; lane++) {
        running_moments_add(&totals->tail, (errors->window_tail[lane] + unmade) / (double)window);
        if (errors->diverged[lane] != 0) {
            totals->diverged++;
            continue;
        }
        judge_end(block, lane, totals);
        if (scenario->averages)
            add_average(block, lane, totals);
        running_moments_add(&totals->mean_square, errors->window_sum[lane] / (double)window);
        totals->max_square = fmax(totals->max_square, errors->window_max[lane]);
        totals->peak_square = fmax(totals->peak_square, errors->peak ? errors->peak[lane] : 0);
    }
    FOR_EACH_GROUP(i, scenario)
        if (delay_is_fixed(&scenario->evaluators[i].delay))
            histogram_add(&block->worker->delays[i], scenario->evaluators[i].delay.hi, 1);
}

static bool run(Arena *arena, PathBlock *block, Failure *failure) {
    const Ensemble *ensemble = block->ensemble;
    const Scenario *scenario = ensemble->scenario;
    if (!local_open(arena, scenario, ensemble->judge->equilibria, block->paths, &block->local,
                    failure))
        return false;
    block->local.errors.tail_bound = ensemble->epsilon * ensemble->epsilon;
    if (ensemble->verdict)
        block->local.errors.cycles = cycle_meter_open(arena, scenario, block->paths.lanes);
    block->timeline = timeline_open(arena, scenario, ensemble->jitter_tables, block->paths);
    for (observe(block);
         block->local.iterate.n < scenario->steps && block->first_alive < block->used;
         observe(block))
        if (!step(block, failure))
            return false;
    return true;
}

bool block_run(const Ensemble *ensemble, Worker *worker, size_t first_path, PathTotals *totals,
               Moments *moments, Failure *failure) {
    Arena arena = {0};
    PathBlock block = {.ensemble = ensemble,
                       .worker = worker,
                       .theta = arena_doubles(&arena, ensemble->scenario->problem->dimension),
                       .moments = moments,
                       .paths = {ensemble->scenario->seed, (uint32_t)first_path, ensemble->lanes},
                       .used = min_size(ensemble->lanes, ensemble->paths - first_path)};
    bool ok = run(&arena, &block, failure);
    if (ok)
        sum_up(&block, totals);
    arena_free(&arena);
    return ok;
}
