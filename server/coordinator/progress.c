#include "coordinator/progress.h"

#include "base/machine.h"
#include "loop/delay.h"
#include "loop/start.h"
#include "results/figures.h"

#include <math.h>

// Another author's evaluator may carry state that this scenario's model does not.
enum { LEAST_SNAPSHOT_CAPACITY = 1024, BUFFERED_VECTORS = 16 };

bool progress_check_size(const Scenario *scenario, const Target *target, Failure *failure) {
    int64_t reach = iterate_reach(scenario);
    double vectors = iterate_vectors(scenario, reach) + BUFFERED_VECTORS;
    double ledgers = 2.0 * (double)reach * MOST_EVALUATORS * (sizeof(Trip) + sizeof(Nanoseconds));
    return machine_check_memory(vectors * (double)(scenario->problem->dimension * sizeof(double)) +
                                    ledgers + shadows_bytes(scenario, target),
                                scenario->name, failure);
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

void progress_draw_delays(Progress *progress, const Scenario *scenario) {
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
    progress_draw_delays(progress, scenario);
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
    progress_draw_delays(progress, scenario);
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

static void put_errors(json_t *end, const Progress *progress, bool is_missed) {
    const Meter *meter = &progress->meter;
    const char *reason = !progress->target.root_count      ? progress->target.reason
                         : progress_has_diverged(progress) ? "the run diverged"
                         : is_missed                       ? TARGET_MISSED
                         : !progress_is_complete(progress) ? "the run stopped before its last step"
                                                           : NULL;
    double mean_square = meter->window_sum[0] / (double)meter_window(meter->steps);
    figures_put(end, "error", is_missed ? NAN : sqrt(meter->error[0]), reason);
    figures_put(end, "mean_square", reason ? NAN : mean_square, reason);
    figures_put(end, "max_error", reason ? NAN : sqrt(meter->window_max[0]), reason);
}

static Verdict verdict_of(Progress *progress, const Scenario *scenario, bool is_missed) {
    const char *reason = is_missed ? TARGET_MISSED : NULL;
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        if (scenario->evaluators[i].model.has_other_rows)
            reason = "an evaluator has rows that the coordinator has not seen";
    return reason ? (Verdict){NAN, STABILITY_UNKNOWN, reason}
                  : shadows_verdict(&progress->shadows, iterate_theta(&progress->iterate));
}

static json_t *evaluator_figures(const Ledger *ledger) {
    static const char *const TIME_NAMES[TIME_KINDS] = {"rtt", "network", "compute", "injected"};
    json_t *figures = json_pack("{so}", "delay", figures_of_delays(&ledger->delays));
    for (size_t kind = 0; kind < TIME_KINDS; kind++)
        json_object_set_new(figures, TIME_NAMES[kind], figures_of_times(&ledger->times[kind]));
    json_object_set_new(figures, "waits", json_integer(ledger->waits));
    return figures;
}

json_t *progress_end_record(Progress *progress, const Scenario *scenario, const Failure *why) {
    const char *outcome = progress_has_diverged(progress)     ? "diverged"
                          : progress_is_complete(progress)    ? "finished"
                          : why->status == STATUS_INTERRUPTED ? "interrupted"
                                                              : "failed";
    const double *theta = iterate_theta(&progress->iterate);
    json_t *end = json_pack("{ss ss sI so}", "type", "end", "outcome", outcome, "steps",
                            (json_int_t)progress->iterate.n, "seconds",
                            value_number(seconds_from(progress->schedule.stepped[0])));
    if (!progress_is_complete(progress) && why->status != STATUS_INTERRUPTED)
        json_object_set_new(end, "failure", value_text(why->message));
    figures_put_theta(end, theta, progress->iterate.dimension);
    const Target *target = &progress->target;
    bool has_diverged = progress_has_diverged(progress);
    bool is_missed = !has_diverged && target_is_missed(target, scenario, target->gauge, theta);
    put_errors(end, progress, is_missed);
    figures_put_score(end, target->gauge,
                      has_diverged ? (Score){NAN, NAN} : progress_score(progress),
                      has_diverged ? "the run diverged" : NULL);
    figures_put_verdict(end, verdict_of(progress, scenario, is_missed));
    figures_put_problem(end, scenario, target);
    json_object_set_new(end, "lateness", figures_of_times(&progress->lateness));
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        json_object_set_new(end, scenario->evaluators[i].model.role,
                            evaluator_figures(&progress->ledgers[i]));
    return end;
}
