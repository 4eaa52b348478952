#include "coordinator/steering.h"

#include "coordinator/run_log.h"

#include <math.h>

static void set_latency(Run *run, size_t i, Nanoseconds delay) {
    Latency *latency = &run->plans[i].latency;
    Ledger *ledger = &run->progress->ledgers[i];
    ledger->latency = latency->delay = delay;
    if (!latency->is_real)
        ledger->injector.latency.delay = delay;
}

// For all copies from the first on.
static void change_latency(Run *run, size_t first, Nanoseconds delay) {
    const EvaluatorModel *model = &run->plans[first].model;
    Failure why;
    delay_history_steer(run->progress->history, first, model->count, delay);
    for (Peer *peer = &run->peers[first]; peer < &run->peers[first + model->count]; peer++) {
        set_latency(run, peer->index, delay);
        if (peer->wire && !wire_change(peer->wire, peer->plan, &why)) {
            run_stop(run, &why);
            return;
        }
    }
    run_log_event(run, "latency", NULL,
                  json_pack("{ss so}", "evaluator", model->name, "latency",
                            value_number(seconds_from(delay))));
}

static double away_from_root(const Progress *progress, double size) {
    const Points *roots = &progress->equilibria->roots;
    const double *theta = iterate_theta(&progress->iterate);
    const double *root = roots->count ? roots->items[points_nearest(roots, theta)] : NULL;
    return copysign(size, theta[0] - (root ? root[0] : 0));
}

void steering_poll(Run *run) {
    const Steerer *steerer = &run->options->watcher.steerer;
    Progress *progress = run->progress;
    if (!steerer->steer)
        return;
    Steering wanted = {.latencies = run->wanted_latencies};
    FOR_EACH_GROUP(i, run->scenario)
        wanted.latencies[i] = progress->ledgers[i].latency;
    steerer->steer(steerer->context, &wanted);
    FOR_EACH_GROUP(i, run->scenario)
        if (wanted.latencies[i] != progress->ledgers[i].latency)
            change_latency(run, i, wanted.latencies[i]);
    // Theta[n] has gone out already, so the kick waits for the next step, which logs it.
    if (wanted.kick > 0)
        progress->iterate.kick =
            away_from_root(progress, fabs(progress->iterate.kick) + wanted.kick);
}

void steering_restore(Run *run) {
    for (size_t i = 0; i < run->scenario->evaluator_count; i++)
        set_latency(run, i, run->progress->ledgers[i].latency);
}
