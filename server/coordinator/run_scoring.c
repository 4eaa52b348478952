#include "coordinator/run_scoring.h"

#include "base/machine.h"
#include "coordinator/interrupt.h"
#include "scoring/backlog.h"
#include "scoring/scorer.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

// The longest that a theta waits while a newer one does too. It bounds the wait at the run's end.
#define LONGEST_WAIT (2 * SECOND)

struct RunScoring {
    ScoringPlan plan;
    int64_t stride, offered;
    pthread_t thread;
    bool has_thread;
    Arena *arena;

    // The thread's own, until it is joined:
    Scorer *scorer;
    Snapshot in_hand;
    Scores last; // of in_hand
    Failure last_failure, first_failure;
    int64_t failed;

    pthread_mutex_t lock; // over the rest
    pthread_cond_t has_work;
    Backlog backlog;
    bool is_ending;
    int64_t skipped;
    json_t *records; // for the telemetry, which only the loop's thread may add to
    atomic_bool has_records;
};

static json_t *record_at(const char *type, const Snapshot *snapshot, const char *event) {
    return json_pack("{ss sI so ss*}", "type", type, "n", (json_int_t)snapshot->n, "t",
                     value_number(seconds_from(snapshot->time)), "event", event);
}

// With the lock held.
static void post(RunScoring *scoring, json_t *record) {
    json_array_append_new(scoring->records, record);
    scoring->has_records = true;
}

static void note_skip(RunScoring *scoring, const Snapshot *at) {
    if (!scoring->skipped++)
        post(scoring, record_at("event", at, "scoring_skipped"));
}

// With the lock held, which it lets go of meanwhile.
static void score(RunScoring *scoring) {
    const Snapshot *snapshot = &scoring->in_hand;
    Failure *why = &scoring->last_failure;
    scoring->last.count = 0;
    why->status = STATUS_DONE;
    pthread_mutex_unlock(&scoring->lock);
    bool ok = scorer_score(scoring->scorer, snapshot->n, snapshot->theta, &scoring->last, why);
    json_t *record = scoring->last.count ? record_at("metrics", snapshot, NULL) : NULL;
    scores_put(record, &scoring->last);
    pthread_mutex_lock(&scoring->lock);
    if (record)
        post(scoring, record);
    if (ok || why->status == STATUS_INTERRUPTED || scoring->failed++)
        return;
    scoring->first_failure = *why;
    record = record_at("event", snapshot, "scoring_failed");
    json_object_set_new(record, "reason", value_text(why->message));
    post(scoring, record);
}

// The command inherits these, and so leaves the core to the loop and its evaluators.
static void give_way(void) {
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    (void)!nice(5);
}

static void *work(void *context) {
    RunScoring *scoring = context;
    Nanoseconds ready = 0; // what the command takes to start counts against no theta
    give_way();
    pthread_mutex_lock(&scoring->lock);
    while (scoring->backlog.count || !scoring->is_ending) {
        if (!scoring->backlog.count) {
            pthread_cond_wait(&scoring->has_work, &scoring->lock);
            continue;
        }
        backlog_take(&scoring->backlog, &scoring->in_hand);
        if (scoring->backlog.count && ready &&
            clock_now() - max_i64(ready, scoring->in_hand.offered) > LONGEST_WAIT)
            note_skip(scoring, &scoring->in_hand);
        else
            score(scoring);
        ready = ready ? ready : clock_now();
    }
    pthread_mutex_unlock(&scoring->lock);
    return NULL;
}

static void join(RunScoring *scoring) {
    pthread_mutex_lock(&scoring->lock);
    scoring->is_ending = true;
    pthread_cond_signal(&scoring->has_work);
    pthread_mutex_unlock(&scoring->lock);
    if (scoring->has_thread)
        pthread_join(scoring->thread, NULL);
    else
        work(scoring);
    scoring->has_thread = false;
}

static void release(void *resource) {
    RunScoring *scoring = resource;
    if (scoring->has_thread)
        join(scoring);
    json_decref(scoring->records);
    pthread_cond_destroy(&scoring->has_work);
    pthread_mutex_destroy(&scoring->lock);
}

RunScoring *run_scoring_open(Arena *arena, ScoringPlan plan) {
    if (!scoring_is_wanted(plan.scenario, plan.command))
        return NULL;
    size_t p = plan.scenario->problem->dimension;
    int cancel = interrupt_hold(arena, &(Failure){0});
    RunScoring *scoring = arena_new(arena, RunScoring, 1);
    *scoring = (RunScoring){.plan = plan,
                            .stride = scoring_stride(plan.scenario, plan.mean_field),
                            .offered = -1,
                            .arena = arena,
                            .scorer = scorer_open(arena, plan.scenario, plan.command, cancel),
                            .in_hand = {.theta = arena_doubles(arena, p)},
                            .backlog = backlog_open(arena, p),
                            .records = json_array()};
    pthread_mutex_init(&scoring->lock, NULL);
    pthread_cond_init(&scoring->has_work, NULL);
    // With no thread, the backlog is scored at the end.
    scoring->has_thread = pthread_create(&scoring->thread, NULL, work, scoring) == 0;
    arena_defer(arena, release, scoring);
    return scoring;
}

static void offer(RunScoring *scoring, int64_t n, Nanoseconds time, const double *theta) {
    Snapshot snapshot = {n, time, clock_now(), (double *)theta};
    pthread_mutex_lock(&scoring->lock);
    if (!backlog_add(&scoring->backlog, snapshot))
        note_skip(scoring, &snapshot);
    pthread_mutex_unlock(&scoring->lock);
    pthread_cond_signal(&scoring->has_work);
    scoring->offered = n;
}

static void tell(const RunScoring *scoring, const json_t *record) {
    const char *reason = json_string_value(json_object_get(record, "reason"));
    if (scoring->plan.notice && json_object_get(record, "event"))
        scoring->plan.notice(scoring->plan.context,
                             reason ? arena_print(scoring->arena, "%s; the run goes on", reason)
                                    : "scoring has fallen behind, and skips some steps");
}

static void log_records(RunScoring *scoring) {
    pthread_mutex_lock(&scoring->lock);
    json_t *records = scoring->records, *record;
    scoring->records = json_array();
    scoring->has_records = false;
    pthread_mutex_unlock(&scoring->lock);
    size_t i;
    json_array_foreach(records, i, record) {
        tell(scoring, record);
        telemetry_add(scoring->plan.telemetry, json_deep_copy(record)); // another thread frees it
    }
    json_decref(records);
}

void run_scoring_step(RunScoring *scoring, int64_t n, Nanoseconds time, const double *theta) {
    if (n % scoring->stride == 0)
        offer(scoring, n, time, theta);
    if (scoring->has_records)
        log_records(scoring);
}

HeldOut run_scoring_finish(RunScoring *scoring, int64_t n, Nanoseconds time, const double *theta) {
    if (!scoring)
        return (HeldOut){0};
    if (theta && scoring->offered != n)
        offer(scoring, n, time, theta);
    join(scoring);
    log_records(scoring);
    const Failure *last = &scoring->last_failure;
    HeldOut held_out = {.scores = theta ? scoring->last : (Scores){0},
                        .reason = !theta         ? "the run diverged"
                                  : last->status ? last->message
                                                 : NULL,
                        .has_command = scoring->plan.command,
                        .failed = scoring->failed,
                        .skipped = scoring->skipped,
                        .failure = scoring->failed ? scoring->first_failure.message : NULL};
    if (!theta)
        scores_set_test(&held_out.scores, scoring->plan.scenario->problem, (Score){NAN, NAN});
    return held_out;
}
