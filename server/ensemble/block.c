#include "ensemble/block.h"

#include "loop/timeline.h"
#include "stability/shadows.h"
#include "statistics/delay_stats.h"

enum { LARGEST_TO_GO_ON = 32, MAX_STEPS_TO_GO_ON = 1 << 15 };

typedef struct {
    const Ensemble *ensemble;
    MeanField *mean_field;
    double *theta; // one lane's
    Moments *moments;
    Histogram *delays;
    Paths paths;
    size_t used; // the other lanes only fill the vector
    Local local;
    Timeline timeline;
    Shadows *shadows;
    size_t shadow_count;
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
    Histogram delays = block->delays[i];
    size_t distinct = timeline->by_lane ? block->used : 1;
    int64_t times = timeline->by_lane ? 1 : (int64_t)block->used;
    for (size_t lane = 0; lane < distinct; lane++)
        delay_stats_add(&delays, picks[lane], times);
    block->delays[i] = delays;
}

static void step_delays(PathBlock *block) {
    const Scenario *scenario = block->ensemble->scenario;
    timeline_step(&block->timeline);
    for (size_t lane = 0; lane < block->shadow_count; lane++) {
        Pick picks[MAX_EVALUATORS];
        for (size_t i = 0; i < scenario->evaluator_count; i++)
            picks[i] = timeline_pick(&block->timeline, i, lane);
        shadows_step(&block->shadows[lane], picks);
    }
}

static bool step(PathBlock *block, Failure *failure) {
    const Scenario *scenario = block->ensemble->scenario;
    step_delays(block);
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

static void judge_end(PathBlock *block, size_t lane, Totals *totals) {
    const Scenario *scenario = block->ensemble->scenario;
    if (scenario->problem->root_kind == ROOTS_AFFINE)
        return;
    copy_lane(block, lane, block->theta);
    Score score = mean_field_score(block->mean_field, block->theta);
    if (scenario->problem->type->runs_program)
        score.loss = losses_mean(&block->local.losses, lane);
    running_moments_add(&totals->loss, score.loss);
    running_moments_add(&totals->accuracy, score.accuracy);
    totals->missed += equilibria_is_missed(block->ensemble->equilibria, scenario, block->mean_field,
                                           block->theta);
}

static void sum_up(PathBlock *block, Totals *totals) {
    const Scenario *scenario = block->ensemble->scenario;
    const ErrorStats *errors = &block->local.errors;
    int64_t n = block->local.iterate.n, window = error_stats_window(errors->steps);
    double unmade = (double)min_i64(errors->steps - n, window);
    *totals = (Totals){0};
    for (size_t lane = 0; lane < block->used; lane++) {
        running_moments_add(&totals->tail, (errors->window_tail[lane] + unmade) / (double)window);
        if (errors->diverged[lane] != 0) {
            totals->diverged++;
            continue;
        }
        judge_end(block, lane, totals);
        running_moments_add(&totals->mean_square, errors->window_sum[lane] / (double)window);
        totals->max_square = fmax(totals->max_square, errors->window_max[lane]);
    }
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        if (delay_is_fixed(&scenario->evaluators[i].delay))
            histogram_add(&block->delays[i], scenario->evaluators[i].delay.hi, 1);
}

// Whether each shadow that can have a verdict has one.
static bool take_slopes(PathBlock *block) {
    const Ensemble *ensemble = block->ensemble;
    bool all = true;
    for (size_t lane = 0, path = block->paths.first; lane < block->shadow_count; lane++, path++) {
        copy_lane(block, lane, block->theta);
        ensemble->growth_reasons[path] = shadows_reason(&block->shadows[lane], block->theta);
        if (ensemble->growth_reasons[path])
            continue;
        ensemble->slopes[path] = shadows_slope(&block->shadows[lane], block->theta);
        all &= growth_verdict(ensemble->slopes[path]).stability != STABILITY_UNKNOWN;
    }
    return all;
}

// With a constant step size, more of the same delays only sharpen the rate.
static void measure_growth(PathBlock *block) {
    const Scenario *scenario = block->ensemble->scenario;
    bool may_go_on = scenario->alpha.power == 0 && block->timeline.schedule.feed_count &&
                     scenario->problem->dimension <= LARGEST_TO_GO_ON;
    for (int64_t n = block->local.iterate.n;
         !take_slopes(block) && may_go_on && n < MAX_STEPS_TO_GO_ON;)
        for (int64_t end = 2 * n + 1; n < end; n++)
            step_delays(block);
}

static bool run(Arena *arena, PathBlock *block, Failure *failure) {
    const Ensemble *ensemble = block->ensemble;
    const Scenario *scenario = ensemble->scenario;
    size_t first = block->paths.first;
    if (!local_open(arena, scenario, ensemble->equilibria, block->paths, &block->local, failure))
        return false;
    block->local.errors.tail_bound = ensemble->epsilon * ensemble->epsilon;
    block->timeline = timeline_open(arena, scenario, ensemble->jitter_tables, block->paths);
    block->shadow_count =
        min_size(block->used, ensemble->growth_paths - min_size(first, ensemble->growth_paths));
    block->shadows = arena_new(arena, Shadows, block->shadow_count);
    for (size_t lane = 0; lane < block->shadow_count; lane++)
        block->shadows[lane] =
            shadows_open(arena, scenario, ensemble->equilibria, (uint32_t)(first + lane));

    for (observe(block);
         block->local.iterate.n < scenario->steps && block->first_alive < block->used;
         observe(block))
        if (!step(block, failure))
            return false;

    measure_growth(block);
    return true;
}

bool block_run(const Ensemble *ensemble, MeanField *mean_field, size_t first_path, Totals *totals,
               Moments *moments, Histogram *delays, Failure *failure) {
    Arena arena = {0};
    PathBlock block = {.ensemble = ensemble,
                       .mean_field = mean_field,
                       .theta = arena_doubles(&arena, ensemble->scenario->problem->dimension),
                       .moments = moments,
                       .delays = delays,
                       .paths = {ensemble->scenario->seed, (uint32_t)first_path, ensemble->lanes},
                       .used = min_size(ensemble->lanes, ensemble->paths - first_path)};
    bool ok = run(&arena, &block, failure);
    if (ok)
        sum_up(&block, totals);
    arena_free(&arena);
    return ok;
}
