#include "coordinator/run_log.h"

#include "base/utf8.h"
#include "coordinator/saving.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

// However large the state, checkpoints take a small share of the run.
enum { RUN_TIME_PER_CHECKPOINT_TIME = 50, BYTES_WORTH_A_WAIT = 4 << 20 };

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
    record->time = progress->scheduler->stepped;
    record->norm = sqrt(progress->errors.norm[0]);
    record->error = sqrt(progress->errors.error[0]);
    record->has_score = is_score_due(run);
    if (record->has_score)
        record->score = progress_score(progress);
    if (iterate->dimension <= LARGEST_LOGGED_THETA)
        memcpy(record->theta, iterate_theta(iterate), iterate->dimension * sizeof(double));
    const Use *uses = progress->scheduler->uses;
    for (size_t j = 0; picks && j < progress->scheduler->use_count; j++) // the newest comes last
        record->trips[uses[j].evaluator] = request_trip(uses[j].request);
}

void run_log_open_scores(Run *run) {
    const RunOptions *options = run->options;
    run->scoring = run_scoring_open(
        &run->state,
        (ScoringPlan){run->scenario, run->equilibria.mean_field, options->evaluate, run->telemetry,
                      options->watcher.notice, options->watcher.context});
}

void run_log_scores(Run *run) {
    const Progress *progress = run->progress;
    if (run->scoring && !progress_has_diverged(progress))
        run_scoring_step(run->scoring, progress->iterate.n, progress->scheduler->stepped,
                         iterate_theta(&progress->iterate));
}

HeldOut run_log_last_scores(Run *run) {
    const Progress *progress = run->progress;
    return run_scoring_finish(run->scoring, progress->iterate.n, progress->scheduler->stepped,
                              progress_has_diverged(progress) ? NULL
                                                              : iterate_theta(&progress->iterate));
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

void run_log_gap(const Peer *peer, int64_t from, int64_t to) {
    const EvaluatorModel *model = &peer->plan->model;
    if (to - from < delay_stride(&peer->plan->delay) || !evaluator_minds_gaps(model))
        return;
    telemetry_add(peer->run->telemetry,
                  json_pack("{ss sI ss sI sI sI}", "type", "gap", "n",
                            (json_int_t)peer->run->progress->iterate.n, "evaluator", model->name,
                            "copy", (json_int_t)model->copy, "from", (json_int_t)from, "to",
                            (json_int_t)to));
}

// A byte is taken to cost a nanosecond to write.
static void plan_checkpoint(Run *run, Nanoseconds cost) {
    cost += (Nanoseconds)run->progress->vectors.bytes;
    run->next_checkpoint = run_now(run) + max_i64(SECOND, RUN_TIME_PER_CHECKPOINT_TIME * cost);
}

void run_log_plan_first_checkpoint(Run *run) {
    plan_checkpoint(run, (Nanoseconds)progress_bytes(run->scenario));
}

// The loop goes on meanwhile, and what it would have freed stays until the file is written. With no
// tick to keep, a large run waits for that, and spares the memory.
void run_log_checkpoint(Run *run) {
    Vectors *vectors = &run->progress->vectors;
    telemetry_has_saved(run->telemetry, true);
    Nanoseconds began = run_now(run);
    vectors_unpin(vectors);
    Checkpoint *checkpoint = saving_gather(run->progress, run->scenario);
    vectors_pin(vectors);
    telemetry_add_checkpoint(run->telemetry, checkpoint);
    if (!run->scenario->tick && vectors->bytes > BYTES_WORTH_A_WAIT &&
        telemetry_has_saved(run->telemetry, true))
        vectors_unpin(vectors);
    plan_checkpoint(run, run_now(run) - began);
}

void run_log_checkpoint_if_due(Run *run) {
    if (!telemetry_has_saved(run->telemetry, false))
        return;
    vectors_unpin(&run->progress->vectors);
    if (run_now(run) >= run->next_checkpoint)
        run_log_checkpoint(run);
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
