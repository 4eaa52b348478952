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

static void change_latency(Run *run, size_t i, Nanoseconds delay) {
    Peer *peer = &run->peers[i];
    Failure why;
    set_latency(run, i, delay);
    delay_history_steer(run->progress->history, i, delay);
    if (peer->wire && !wire_change(peer->wire, &peer->plan->latency, &why))
        run_stop(run, &why);
    else
        run_log_event(run, "latency", peer,
                      json_pack("{so}", "latency", value_number(seconds_from(delay))));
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
    size_t count = run->scenario->evaluator_count;
    if (!steerer->steer)
        return;
    Steering wanted = {0};
    for (size_t i = 0; i < count; i++)
        wanted.latencies[i] = progress->ledgers[i].latency;
    steerer->steer(steerer->context, &wanted);
    for (size_t i = 0; i < count; i++)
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
