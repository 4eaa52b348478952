#include "coordinator/ending.h"

#include "coordinator/progress.h"
#include "results/figures.h"

#include <math.h>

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

json_t *ending_record(Progress *progress, const Scenario *scenario, const Failure *why) {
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
