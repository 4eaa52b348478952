#include "coordinator/end_record.h"

#include "coordinator/progress.h"
#include "results/metrics.h"

#include <math.h>

static void put_errors(json_t *end, const Progress *progress, bool is_missed) {
    const ErrorStats *errors = &progress->errors;
    const char *reason = !progress->equilibria.root_count  ? progress->equilibria.reason
                         : progress_has_diverged(progress) ? "the run diverged"
                         : is_missed                       ? ROOT_MISSED
                         : !progress_is_complete(progress) ? "the run stopped before its last step"
                                                           : NULL;
    double mean_square = errors->window_sum[0] / (double)error_stats_window(errors->steps);
    metrics_put(end, "error", is_missed ? NAN : sqrt(errors->error[0]), reason);
    metrics_put(end, "mean_square", reason ? NAN : mean_square, reason);
    metrics_put(end, "max_error", reason ? NAN : sqrt(errors->window_max[0]), reason);
}

static Verdict verdict_of(Progress *progress, const Scenario *scenario, bool is_missed) {
    const char *reason = is_missed ? ROOT_MISSED : NULL;
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        if (scenario->evaluators[i].model.has_other_rows)
            reason = "an evaluator has rows that the coordinator has not seen";
    return reason ? (Verdict){NAN, STABILITY_UNKNOWN, reason}
                  : shadows_verdict(&progress->shadows, iterate_theta(&progress->iterate));
}

static json_t *evaluator_figures(const Ledger *ledger) {
    json_t *figures = json_pack("{so}", "delay", metrics_of_delays(&ledger->delays));
    for (size_t kind = 0; kind < TIME_KINDS; kind++)
        json_object_set_new(figures, TIME_NAMES[kind], metrics_of_times(&ledger->times[kind]));
    json_object_set_new(figures, "waits", json_integer(ledger->waits));
    return figures;
}

json_t *end_record(Progress *progress, const Scenario *scenario, const Failure *why) {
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
    metrics_put_theta(end, theta, progress->iterate.dimension);
    const Equilibria *equilibria = &progress->equilibria;
    bool has_diverged = progress_has_diverged(progress);
    bool is_missed =
        !has_diverged && equilibria_is_missed(equilibria, scenario, equilibria->mean_field, theta);
    put_errors(end, progress, is_missed);
    metrics_put_score(end, equilibria->mean_field,
                      has_diverged ? (Score){NAN, NAN} : progress_score(progress),
                      has_diverged ? "the run diverged" : NULL);
    metrics_put_verdict(end, verdict_of(progress, scenario, is_missed));
    metrics_put_problem(end, scenario, equilibria);
    json_object_set_new(end, "lateness", metrics_of_times(&progress->lateness));
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        json_object_set_new(end, scenario->evaluators[i].model.role,
                            evaluator_figures(&progress->ledgers[i]));
    return end;
}
