#include "coordinator/progress.h"

#include "base/machine.h"
#include "loop/delay.h"
#include "loop/start.h"

#include <math.h>

// Another author's evaluator may carry state that this scenario's model does not.
enum { LEAST_SNAPSHOT_CAPACITY = 1024, BUFFERED_VECTORS = 16 };

double progress_bytes(const Scenario *scenario, const Target *target) {
    int64_t reach = iterate_reach(scenario);
    double vectors = iterate_vectors(scenario, reach) + BUFFERED_VECTORS;
    double ledgers = 2.0 * (double)reach * MOST_EVALUATORS * (sizeof(Trip) + sizeof(Nanoseconds));
    return vectors * (double)(scenario->problem->dimension * sizeof(double)) + ledgers +
           shadows_bytes(scenario, target);
}

bool progress_check_size(const Scenario *scenario, const Target *target, Failure *failure) {
    return machine_check_memory(progress_bytes(scenario, target), scenario->name, failure);
}

static Ledger open_ledger(Arena *arena, const EvaluatorPlan *plan, const Feed *feed, Paths path) {
    size_t capacity = max_size(evaluator_state_size(&plan->model), LEAST_SNAPSHOT_CAPACITY);
    Ledger ledger = {
        .trips = arena_new(arena, Trip, (size_t)feed->mask + 1),
        .latency = plan->latency.delay,
        .injector = injector_open(arena, plan, injector_table(arena, &plan->latency), path),
        .delay_draws = delay_draws_open(arena, plan, path),
        .snapshot = arena_doubles(arena, capacity),
        .snapshot_capacity = (int64_t)capacity,
        .delays = histogram_open(arena),
        .last_stall = -2 * (int64_t)LONGEST_DELAY,
    };
    if (plan->model.problem->type->runs_program)
        ledger.losses = arena_doubles(arena, (size_t)feed->mask + 1);
    for (size_t kind = 0; kind < TIME_KINDS; kind++)
        ledger.times[kind] = histogram_open(arena);
    return ledger;
}

static void draw_delays(Progress *progress, const Scenario *scenario) {
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        delay_draw(&scenario->evaluators[i].delay, &progress->ledgers[i].delay_draws,
                   progress->schedule.n, progress->schedule.feeds[i].delays);
}

Progress *progress_open(Arena *arena, const Scenario *scenario, Target target) {
    Paths path = {scenario->seed, 0, 1};
    int64_t reach = iterate_reach(scenario), first = 0;
    Progress *progress = arena_new(arena, Progress, 1);
    progress->target = target;
    progress->reported_loss = NAN;
    progress->schedule = schedule_open(arena, scenario, 1);
    progress->iterate = iterate_open(arena, scenario, scenario->problem->dimension, 1, reach);
    progress->meter = meter_open(arena, scenario, &progress->target, 1);
    progress->shadows = shadows_open(arena, scenario, &progress->target, 0);
    progress->lateness = histogram_open(arena);
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        const Feed *feed = &progress->schedule.feeds[i];
        progress->ledgers[i] = open_ledger(arena, &scenario->evaluators[i], feed, path);
        progress->last_picks[i].count = -1; // unlike any, so that the next step is logged
        first = min_i64(first, feed->first);
    }
    StartSource start = start_open(arena, scenario, path);
    for (int64_t k = first; k <= 0; k++)
        start_fill(&start, k, ring_back(&progress->iterate.theta, -k));
    meter_observe(&progress->meter, 0, iterate_theta(&progress->iterate));
    draw_delays(progress, scenario);
    return progress;
}

static void note_reported_loss(Progress *progress, const Step *step) {
    double losses[MOST_EVALUATORS];
    size_t count = 0;
    for (size_t i = 0; i < progress->iterate.evaluator_count; i++) {
        int64_t k = progress->iterate.n - 1 - step->picks[i].delay;
        if (step->picks[i].count)
            losses[count++] = progress->ledgers[i].losses[k & progress->schedule.feeds[i].mask];
    }
    progress->reported_loss = evaluator_mean_loss(losses, count);
}

Score progress_score(const Progress *progress) {
    if (progress->ledgers->losses)
        return (Score){progress->reported_loss, NAN};
    return gauge_score(progress->target.gauge, iterate_theta(&progress->iterate));
}

Step progress_step(Progress *progress, const Scenario *scenario, Nanoseconds now) {
    Step step = {.punctuality = schedule_punctuality(&progress->schedule, now)};
    schedule_step(&progress->schedule, &now, step.picks);
    iterate_step(&progress->iterate, step.picks);
    meter_observe(&progress->meter, progress->iterate.n, iterate_theta(&progress->iterate));
    shadows_step(&progress->shadows, step.picks);
    if (progress->ledgers->losses)
        note_reported_loss(progress, &step);
    if (scenario->tick)
        histogram_add(&progress->lateness, step.punctuality.lateness, 1);
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        progress->ledgers[i].waits += step.punctuality.waited[i];
        if (step.picks[i].count)
            histogram_add(&progress->ledgers[i].delays, step.picks[i].delay, 1);
    }
    draw_delays(progress, scenario);
    return step;
}

bool progress_has_diverged(const Progress *progress) {
    return progress->meter.diverged[0] != 0;
}

bool progress_is_complete(const Progress *progress) {
    return progress->iterate.n == progress->meter.steps || progress_has_diverged(progress);
}

static void keep_ledger(Ledger *ledger, const Feed *feed, Keeper *keeper) {
    size_t trip_numbers = ((size_t)feed->mask + 1) * sizeof(Trip) / sizeof(Nanoseconds);
    keeper->integers(keeper, "ledger.trips", (int64_t *)ledger->trips, trip_numbers, 0,
                     LARGEST_KEPT);
    if (ledger->losses)
        keeper->reals(keeper, "ledger.losses", ledger->losses, (size_t)feed->mask + 1);
    keep_count(keeper, "ledger.waits", &ledger->waits);
    keep_count(keeper, "ledger.latency", &ledger->latency);
    injector_keep(&ledger->injector, keeper);
    keep_integer(keeper, "ledger.snapshot_size", &ledger->snapshot_size, 0,
                 ledger->snapshot_capacity);
    keeper->reals(keeper, "ledger.snapshot", ledger->snapshot, (size_t)ledger->snapshot_size);
    histogram_keep(&ledger->delays, keeper);
    for (size_t kind = 0; kind < TIME_KINDS; kind++)
        histogram_keep(&ledger->times[kind], keeper);
}

void progress_keep(Progress *progress, const Scenario *scenario, Keeper *keeper) {
    int64_t n = progress->iterate.n;
    keep_integer(keeper, "n", &n, 0, scenario->steps);
    schedule_keep(&progress->schedule, n, keeper);
    iterate_keep(&progress->iterate, n, keeper);
    meter_keep(&progress->meter, keeper);
    shadows_keep(&progress->shadows, n, keeper);
    histogram_keep(&progress->lateness, keeper);
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        keep_ledger(&progress->ledgers[i], &progress->schedule.feeds[i], keeper);
}

// Theta does not depend on the roots, so only the figures are lost if the search finds others now.
static Target target_of_checkpoint(Target target, Checkpoint *checkpoint) {
    if (checkpoint_count(checkpoint, "growth.n") == shadows_count(&target))
        return target;
    checkpoint_leave_out(checkpoint, "growth.n", "histogram.count");
    return (Target){.gauge = target.gauge,
                    .reason = "the run began under a lagloop that found other roots: see "
                              "`lagloop simulate`, or run it again"};
}

Progress *progress_restore(Arena *arena, const Scenario *scenario, Target target,
                           Checkpoint *checkpoint, uint64_t *telemetry_bytes, Failure *failure) {
    Progress *progress = progress_open(arena, scenario, target_of_checkpoint(target, checkpoint));
    progress_keep(progress, scenario, checkpoint_keeper(checkpoint));
    if (!checkpoint_check_restored(checkpoint, telemetry_bytes, failure))
        return NULL;
    meter_measure(&progress->meter, iterate_theta(&progress->iterate));
    draw_delays(progress, scenario);
    return progress;
}
