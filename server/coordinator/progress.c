#include "coordinator/progress.h"

#include "loop/start.h"
#include "statistics/delay_stats.h"

#include <math.h>

// Another author's evaluator may carry state that this scenario's model does not.
enum { MIN_SNAPSHOT_CAPACITY = 1024 };
enum { WORKING_VECTORS = 8, VECTORS_IN_LINK = 4 };

double progress_bytes(const Scenario *scenario) {
    double vectors = iterate_vectors(scenario, iterate_reach(scenario)) + WORKING_VECTORS +
                     VECTORS_IN_LINK * (double)scenario->evaluator_count;
    double slots = 0;
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        slots += (double)delay_ring_slots(&scenario->evaluators[i].delay);
    return vectors * (double)(scenario->problem->dimension * sizeof(double)) +
           slots * (sizeof(Trip) + sizeof(Nanoseconds)) + draws_bytes(scenario);
}

static Pool *open_pool(Arena *arena, size_t pools) {
    Pool *pool = arena_new(arena, Pool, 1);
    pool->delays = histogram_open(arena);
    for (size_t kind = 0; kind < TIME_KINDS; kind++)
        pool->times[kind] = histogram_open_among(arena, pools);
    pool->last_wait = pool->last_stall = -2 * (int64_t)LONGEST_DELAY;
    return pool;
}

static Ledger open_ledger(Arena *arena, const EvaluatorPlan *plan, const Nanoseconds *table,
                          Pool *pool, Paths path) {
    size_t capacity = max_size(evaluator_state_size(&plan->model), MIN_SNAPSHOT_CAPACITY);
    size_t slots = delay_ring_slots(&plan->delay);
    Ledger ledger = {
        .label = evaluator_label(arena, &plan->model),
        .pool = pool,
        .trips = {arena_new(arena, Nanoseconds, slots), arena_new(arena, Nanoseconds, slots),
                  arena_new(arena, Nanoseconds, slots), arena_new(arena, Nanoseconds, slots),
                  (int64_t)slots - 1},
        .latency = plan->latency.delay,
        .injector = injector_open(arena, plan, table, path),
        .draws = draws_open(arena, plan, path),
        .snapshot = arena_doubles(arena, capacity),
        .snapshot_capacity = (int64_t)capacity,
    };
    if (plan->model.problem->type->runs_program)
        ledger.witness = witness_open(arena, plan->model.problem->dimension, capacity);
    return ledger;
}

static Ledger *open_ledgers(Arena *arena, const Scenario *scenario, Paths path) {
    Ledger *ledgers = arena_new(arena, Ledger, scenario->evaluator_count);
    const Nanoseconds *const *tables = injector_tables(arena, scenario);
    size_t pools = 0;
    FOR_EACH_GROUP(i, scenario)
        pools++;
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        const EvaluatorPlan *plan = &scenario->evaluators[i];
        ledgers[i] =
            open_ledger(arena, plan, tables[i],
                        plan->model.copy ? ledgers[i - 1].pool : open_pool(arena, pools), path);
    }
    return ledgers;
}

static void draw_delays(Progress *progress, const Scenario *scenario) {
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        draws_pick(&progress->ledgers[i].draws, progress->schedule.n,
                   progress->schedule.feeds[i].awaited);
}

Progress *progress_open(Arena *arena, const Scenario *scenario, const Equilibria *equilibria) {
    Paths path = {scenario->seed, 0, .lanes = 1};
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
    progress->ledgers = open_ledgers(arena, scenario, path);
    progress->picks = arena_new(arena, Pick, scenario->evaluator_count);
    progress->last_picks = arena_new(arena, Pick, scenario->evaluator_count);
    progress->waited = arena_new(arena, bool, scenario->evaluator_count);
    progress->picks->count = -1; // unlike any, so that the next step is logged
    FOR_EACH_GROUP(i, scenario)
        first = min_i64(first, delay_first_request(&scenario->evaluators[i].delay));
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

// Stamps the next reply with the time from which it counts as arrived.
static Trip take_arrival(Progress *progress, size_t i, Nanoseconds now, Nanoseconds compute) {
    Ledger *ledger = &progress->ledgers[i];
    Trips trips = ledger->trips;
    int64_t k = progress_unanswered(progress, i), slot = k & trips.mask;
    Nanoseconds sent = trips.sent[slot], added;
    injector_draw(&ledger->injector, k, &sent, &added);
    Nanoseconds arrival = *schedule_answer(&progress->schedule, i, &now, &added);
    trips.injected[slot] = arrival - now;
    trips.compute[slot] = min_i64(compute, now - sent);
    trips.rtt[slot] = arrival - sent;
    return trips_at(trips, k);
}

static void count_trips(Ledger *ledger, const Trip *trip, int64_t count) {
    Histogram *times = ledger->pool->times;
    histogram_add(&times[TIME_RTT], trip->rtt, count);
    histogram_add(&times[TIME_NETWORK], trip_network(trip), count);
    histogram_add(&times[TIME_COMPUTE], trip->compute, count);
    histogram_add(&times[TIME_INJECTED], trip->injected, count);
    ledger->replies += (double)count;
    ledger->real_time += (double)count * (double)(trip->rtt - trip->injected);
}

// Replies that travelled together have the same times, and are counted together.
void progress_take_arrivals(Progress *progress, size_t i, size_t count, Nanoseconds now,
                            Nanoseconds compute) {
    Trip first = take_arrival(progress, i, now, compute);
    int64_t alike = 1;
    for (size_t j = 1; j < count; j++, alike++) {
        Trip trip = take_arrival(progress, i, now, compute);
        if (trip.sent != first.sent || trip.injected != first.injected) {
            count_trips(&progress->ledgers[i], &first, alike);
            first = trip;
            alike = 0;
        }
    }
    count_trips(&progress->ledgers[i], &first, alike);
}

Step progress_step(Progress *progress, const Scenario *scenario, Nanoseconds now) {
    Pick *picks = progress->last_picks;
    progress->last_picks = progress->picks;
    progress->picks = picks;
    int64_t n = progress->iterate.n;
    Step step = {picks, progress->waited, true, schedule_punctuality(&progress->schedule, now)};
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        progress->waited[i] = schedule_waits_for(&progress->schedule, i);
    schedule_step(&progress->schedule, &now, picks);
    losses_use(&progress->losses, n, picks, false);
    iterate_step(&progress->iterate, picks);
    error_stats_observe(&progress->errors, n + 1, iterate_theta(&progress->iterate));
    delay_history_step(progress->history, n, picks);
    if (scenario->tick)
        histogram_add(&progress->lateness, step.punctuality.lateness, 1);
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        Pool *pool = progress->ledgers[i].pool;
        if (step.waited[i] && pool->last_wait != n) {
            pool->waits++;
            pool->last_wait = n;
        }
        delay_stats_add(&pool->delays, picks[i], 1);
        step.repeats &= pick_repeats(picks[i], progress->last_picks[i]);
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

static void archive_trips(Trips trips, Archive *archive) {
    size_t slots = (size_t)trips.mask + 1;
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

static void archive_evaluator(Progress *progress, size_t i, Archive *archive) {
    Ledger *ledger = &progress->ledgers[i];
    const char *name = ledger->label;
    archive_section(archive, name, "state");
    schedule_archive_feed(&progress->schedule, i, archive);
    iterate_archive_replies(&progress->iterate, i, archive);
    archive_trips(ledger->trips, archive);
    archive_count(archive, "ledger.latency", &ledger->latency);
    injector_archive(&ledger->injector, archive);
    draws_archive(&ledger->draws, progress->iterate.n, archive);
    archive_integer(archive, "ledger.snapshot_size", &ledger->snapshot_size, 0,
                    ledger->snapshot_capacity);
    archive->reals(archive, "ledger.snapshot", ledger->snapshot, (size_t)ledger->snapshot_size);

    losses_archive(&progress->losses, i, name, archive);
    if (ledger->witness.theta && archive_diagnostic(archive, name, "witness"))
        witness_archive(&ledger->witness, archive);
    if (archive_diagnostic(archive, name, "real_time")) {
        archive->reals(archive, "replies", &ledger->replies, 1);
        archive->reals(archive, "sum", &ledger->real_time, 1);
    }
}

static void archive_pool(Pool *pool, const char *name, Archive *archive) {
    if (archive_diagnostic(archive, name, "waits"))
        archive_count(archive, "ledger.waits", &pool->waits);
    archive_histogram(&pool->delays, name, "delay", archive);
    for (size_t kind = 0; kind < TIME_KINDS; kind++)
        archive_histogram(&pool->times[kind], name, TIME_NAMES[kind], archive);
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
        archive_evaluator(progress, i, archive);
    FOR_EACH_GROUP(i, scenario)
        archive_pool(progress->ledgers[i].pool, scenario->evaluators[i].model.name, archive);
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
