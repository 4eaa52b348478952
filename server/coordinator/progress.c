#include "coordinator/progress.h"

#include "base/machine.h"
#include "loop/start.h"
#include "statistics/delay_stats.h"

#include <math.h>

// Another author's evaluator may carry state that this scenario's model does not.
enum { MIN_SNAPSHOT_CAPACITY = 1024, BUFFERED_VECTORS = 16 };

double progress_bytes(const Scenario *scenario) {
    int64_t reach = iterate_reach(scenario);
    double vectors = iterate_vectors(scenario, reach) + BUFFERED_VECTORS;
    double ledgers = 2.0 * (double)reach * MAX_PEERS * (sizeof(Trip) + sizeof(Nanoseconds));
    return vectors * (double)(scenario->problem->dimension * sizeof(double)) + ledgers +
           draws_bytes(scenario);
}

bool progress_check_size(const Scenario *scenario, Failure *failure) {
    return machine_check_memory(progress_bytes(scenario), scenario->name, failure);
}

static Ledger open_ledger(Arena *arena, const EvaluatorPlan *plan, const Feed *feed, Paths path) {
    size_t capacity = max_size(evaluator_state_size(&plan->model), MIN_SNAPSHOT_CAPACITY);
    size_t slots = (size_t)feed->mask + 1;
    Ledger ledger = {
        .trips = {arena_new(arena, Nanoseconds, slots), arena_new(arena, Nanoseconds, slots),
                  arena_new(arena, Nanoseconds, slots), arena_new(arena, Nanoseconds, slots)},
        .latency = plan->latency.delay,
        .injector = injector_open(arena, plan, injector_table(arena, &plan->latency), path),
        .draws = draws_open(arena, plan, path),
        .snapshot = arena_doubles(arena, capacity),
        .snapshot_capacity = (int64_t)capacity,
        .delays = histogram_open(arena),
        .last_stall = -2 * (int64_t)LONGEST_DELAY,
    };
    if (plan->model.problem->type->runs_program)
        ledger.witness = witness_open(arena, plan->model.problem->dimension, capacity);
    for (size_t kind = 0; kind < TIME_KINDS; kind++)
        ledger.times[kind] = histogram_open(arena);
    return ledger;
}

static void draw_delays(Progress *progress, const Scenario *scenario) {
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        draws_pick(&progress->ledgers[i].draws, progress->schedule.n,
                   progress->schedule.feeds[i].awaited);
}

Progress *progress_open(Arena *arena, const Scenario *scenario, const Equilibria *equilibria) {
    Paths path = {scenario->seed, 0, 1};
    int64_t reach = iterate_reach(scenario), first = -(scenario->momentum > 0);
    Progress *progress = arena_new(arena, Progress, 1);
    progress->equilibria = equilibria;
    progress->losses = losses_open(arena, scenario, 1);
    progress->schedule = schedule_open(arena, scenario, 1);
    progress->iterate = iterate_open(arena, scenario, scenario->problem->dimension, 1, reach);
    progress->errors = error_stats_open(arena, scenario, equilibria, 1);
    if (cycles_are_possible(scenario))
        progress->errors.cycles = cycle_meter_open(arena, scenario, 1);
    progress->history = delay_history_open(arena, scenario);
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
    error_stats_observe(&progress->errors, 0, iterate_theta(&progress->iterate));
    draw_delays(progress, scenario);
    return progress;
}

Score progress_score(const Progress *progress) {
    if (progress->losses.evaluator_count)
        return (Score){losses_mean(&progress->losses, 0), NAN};
    return mean_field_score(progress->equilibria->mean_field, iterate_theta(&progress->iterate));
}

Step progress_step(Progress *progress, const Scenario *scenario, Nanoseconds now) {
    Step step = {.punctuality = schedule_punctuality(&progress->schedule, now)};
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        step.waited[i] = schedule_waits_for(&progress->schedule, i);
    schedule_step(&progress->schedule, &now, step.picks);
    losses_use(&progress->losses, progress->iterate.n, step.picks, false);
    iterate_step(&progress->iterate, step.picks);
    error_stats_observe(&progress->errors, progress->iterate.n, iterate_theta(&progress->iterate));
    delay_history_step(progress->history, progress->iterate.n - 1, step.picks);
    if (scenario->tick)
        histogram_add(&progress->lateness, step.punctuality.lateness, 1);
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        progress->ledgers[i].waits += step.waited[i];
        delay_stats_add(&progress->ledgers[i].delays, step.picks[i], 1);
    }
    draw_delays(progress, scenario);
    return step;
}

bool progress_has_diverged(const Progress *progress) {
    return progress->errors.diverged[0] != 0;
}

bool progress_is_complete(const Progress *progress) {
    return progress->iterate.n == progress->errors.steps || progress_has_diverged(progress);
}

const double *progress_average(Arena *arena, const Progress *progress) {
    if (!progress->errors.theta_sum || !progress_is_complete(progress) ||
        progress_has_diverged(progress))
        return NULL;
    double *theta = arena_doubles(arena, progress->errors.dimension);
    error_stats_average(&progress->errors, 0, theta);
    return theta;
}

static void archive_trips(Trips trips, size_t slots, Archive *archive) {
    archive->integers(archive, "trips.sent", trips.sent, slots, 0, LARGEST_KEPT);
    archive->integers(archive, "trips.rtt", trips.rtt, slots, 0, LARGEST_KEPT);
    archive->integers(archive, "trips.compute", trips.compute, slots, 0, LARGEST_KEPT);
    archive->integers(archive, "trips.injected", trips.injected, slots, 0, LARGEST_KEPT);
}

static void archive_histogram(Histogram *histogram, const char *owner, const char *name,
                              Archive *archive) {
    if (archive_diagnostic(archive, owner, name))
        histogram_archive(histogram, archive);
}

static void archive_evaluator(Progress *progress, size_t i, const char *name, Archive *archive) {
    Ledger *ledger = &progress->ledgers[i];
    archive_section(archive, name, "state");
    schedule_archive_feed(&progress->schedule, i, archive);
    iterate_archive_replies(&progress->iterate, i, archive);
    archive_trips(ledger->trips, (size_t)progress->schedule.feeds[i].mask + 1, archive);
    archive_count(archive, "ledger.latency", &ledger->latency);
    injector_archive(&ledger->injector, archive);
    draws_archive(&ledger->draws, progress->iterate.n, archive);
    archive_integer(archive, "ledger.snapshot_size", &ledger->snapshot_size, 0,
                    ledger->snapshot_capacity);
    archive->reals(archive, "ledger.snapshot", ledger->snapshot, (size_t)ledger->snapshot_size);

    losses_archive(&progress->losses, i, name, archive);
    if (ledger->witness.theta && archive_diagnostic(archive, name, "witness"))
        witness_archive(&ledger->witness, archive);
    if (archive_diagnostic(archive, name, "waits"))
        archive_count(archive, "ledger.waits", &ledger->waits);
    archive_histogram(&ledger->delays, name, "delay", archive);
    for (size_t kind = 0; kind < TIME_KINDS; kind++)
        archive_histogram(&ledger->times[kind], name, TIME_NAMES[kind], archive);
}

// Whether the archive has as many roots at which f is smooth.
static bool archive_roots(const Equilibria *equilibria, Archive *archive) {
    int64_t count = 0;
    for (size_t i = 0; i < equilibria->points.count; i++)
        count = equilibria->tangents[i].reason ? count : (int64_t)equilibria->roots.count;
    int64_t stored = count;
    if (archive_diagnostic(archive, NULL, "roots"))
        archive_count(archive, "count", &stored);
    return stored == count;
}

static void archive_state(Progress *progress, const Scenario *scenario, Archive *archive) {
    int64_t n = progress->iterate.n;
    archive_section(archive, NULL, "loop");
    archive_integer(archive, "n", &n, 0, scenario->steps);
    schedule_archive(&progress->schedule, n, archive);
    iterate_archive(&progress->iterate, n, archive);
    archive_section(archive, NULL, "errors");
    error_stats_archive(&progress->errors, archive);
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        archive_evaluator(progress, i, scenario->evaluators[i].model.name, archive);
    archive_histogram(&progress->lateness, NULL, "lateness", archive);
    if (progress->errors.cycles)
        cycle_meter_archive(progress->errors.cycles, n, archive);
    if (progress->errors.peak && archive_diagnostic(archive, NULL, "peak"))
        archive->reals(archive, "square", progress->errors.peak, 1);
    else if (progress->errors.peak)
        *progress->errors.peak = NAN;
}

void progress_archive(Progress *progress, const Scenario *scenario, Archive *archive) {
    archive_roots(progress->equilibria, archive);
    archive_state(progress, scenario, archive);
}

Progress *progress_restore(Arena *arena, const Scenario *scenario, const Equilibria *equilibria,
                           Checkpoint *checkpoint, uint64_t *telemetry_bytes, Failure *failure) {
    Archive *archive = checkpoint_archive(checkpoint);
    Progress *progress = progress_open(arena, scenario, equilibria);
    bool has_same_roots = archive_roots(equilibria, archive);
    archive_state(progress, scenario, archive);
    if (!checkpoint_check_restored(checkpoint, telemetry_bytes, failure))
        return NULL;
    // Theta does not depend on the roots, so only errors are lost if the search finds others now.
    if (!has_same_roots && progress->iterate.n > scenario->steps / 2)
        *progress->errors.window_sum = NAN;
    error_stats_measure(&progress->errors, iterate_theta(&progress->iterate));
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        draws_rewind(&progress->ledgers[i].draws, progress->iterate.n);
    draw_delays(progress, scenario);
    return progress;
}
