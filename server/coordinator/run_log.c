#include "coordinator/run_log.h"

#include "base/utf8.h"
#include "coordinator/progress.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

// However large the state, checkpoints take a small share of the run.
enum { RUN_TIME_PER_CHECKPOINT_TIME = 50 };

// The multiplications a step that may go into the loss: about the time that a step itself takes.
static const double SCORE_ALLOWANCE = 5e4;

static bool is_score_due(const Run *run) {
    const MeanField *mean_field = run->progress->equilibria->mean_field;
    const ProblemType *type = mean_field->problem->type;
    if (!type->score || mean_field->reason)
        return type->runs_program;
    int64_t n = run->progress->iterate.n, log_every = run->scenario->log_every;
    int64_t records = (int64_t)ceil(mean_field->cost / SCORE_ALLOWANCE / (double)log_every);
    return mean_field->cost <= SCORE_ALLOWANCE || n % (records * log_every) == 0 ||
           n == run->scenario->steps;
}

void run_log_step(Run *run, const Pick *picks) {
    const Progress *progress = run->progress;
    const Iterate *iterate = &progress->iterate;
    StepRecord *record = telemetry_add_step(run->telemetry, picks);
    record->n = iterate->n;
    record->time = progress->schedule.stepped[0];
    record->norm = sqrt(progress->errors.norm[0]);
    record->error = sqrt(progress->errors.error[0]);
    record->has_score = is_score_due(run);
    if (record->has_score)
        record->score = progress_score(progress);
    if (iterate->dimension <= LARGEST_LOGGED_THETA)
        memcpy(record->theta, iterate_theta(iterate), iterate->dimension * sizeof(double));
    for (size_t i = 0; picks && i < iterate->evaluator_count; i++)
        record->trips[i] = trips_at(progress->ledgers[i].trips, iterate->n - 1 - picks[i].delay);
}

void run_log_event(Run *run, const char *event, const Peer *peer, json_t *details) {
    if (run->telemetry) {
        json_t *record = json_pack("{ss sI so ss ss*}", "type", "event", "n",
                                   (json_int_t)run->progress->iterate.n, "t",
                                   value_number(seconds_from(run_now(run))), "event", event,
                                   "evaluator", peer ? peer->plan->model.name : NULL);
        if (peer && peer->plan->model.count > 1)
            json_object_set_new(record, "copy", json_integer((json_int_t)peer->plan->model.copy));
        json_object_update_new(record, details ? details : json_object());
        telemetry_add(run->telemetry, record);
    } else {
        json_decref(details);
    }
}

static void plan_checkpoint(Run *run, Nanoseconds cost) {
    run->next_checkpoint = run_now(run) + max_i64(SECOND, RUN_TIME_PER_CHECKPOINT_TIME * cost);
}

// Until one has been timed, a byte is taken to cost a nanosecond.
void run_log_plan_first_checkpoint(Run *run) {
    plan_checkpoint(run, (Nanoseconds)progress_bytes(run->scenario));
}

void run_log_checkpoint(Run *run) {
    Nanoseconds began = run_now(run);
    Checkpoint *checkpoint = checkpoint_gather();
    progress_archive(run->progress, run->scenario, checkpoint_archive(checkpoint));
    telemetry_add_checkpoint(run->telemetry, checkpoint);
    plan_checkpoint(run, run_now(run) - began);
}

void run_log_notice(Run *run, const char *format, ...) {
    const RunWatcher *watcher = &run->options->watcher;
    char text[sizeof run->failure.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    utf8_mend(text);
    if (watcher->notice)
        watcher->notice(watcher->context, text);
}
