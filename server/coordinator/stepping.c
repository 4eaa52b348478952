#include "coordinator/stepping.h"

#include "coordinator/exchange.h"
#include "coordinator/progress.h"
#include "coordinator/run_log.h"
#include "net/spinner.h"

// Signals, heartbeats and the link that nobody waits on get their turn this often.
#define LONGEST_UNPOLLED MILLISECOND
#define QUICK_ROUND_TRIP (200 * MICROSECOND)

// A stall is one event, however many steps in a row it holds up, and however many copies do.
static void report_stall(const Peer *peer) {
    Run *run = peer->run;
    Pool *pool = run->progress->ledgers[peer->index].pool;
    int64_t n = run->progress->iterate.n, hi = peer->plan->delay.hi;
    if (n - pool->last_stall > hi)
        run_log_event(run, "stalled", peer, json_pack("{sI}", "delay", (json_int_t)hi));
    pool->last_stall = n;
}

static void make_step(Run *run, Nanoseconds ready, Nanoseconds now) {
    Progress *progress = run->progress;
    const Scenario *scenario = run->scenario;
    double kick = progress->iterate.kick;
    Step step = progress_step(progress, ready, now);
    if (kick != 0)
        run_log_event(run, "kick", NULL, json_pack("{so}", "by", value_number(kick)));
    if (progress->iterate.n % scenario->log_every == 0 || progress_is_complete(progress) ||
        !step.repeats) // a replay needs every pick
        run_log_step(run, step.picks);
    run_log_scores(run);
    for (size_t i = 0; step.waited && i < scenario->evaluator_count; i++)
        if (step.waited[i] && delay_follows_clock(&scenario->evaluators[i].delay))
            report_stall(&run->peers[i]);
    if (step.lateness > LATENESS_THAT_RESETS)
        run_log_event(run, "clock_reset", NULL,
                      json_pack("{so}", "lateness", value_number(seconds_from(step.lateness))));
}

// With no tick, requests travel in bunches, since a write costs as much as many steps. On a quick
// link that nobody waits on they gather up to half the window. With a tick that would add delay.
static bool is_time_to_send(const Run *run, size_t i, bool will_wait) {
    const Peer *peer = &run->peers[i];
    int64_t pending = exchange_pending(peer);
    if (pending <= 0)
        return false;
    size_t numbers = (size_t)pending * run->progress->iterate.dimension;
    bool has_half_window = 2 * pending * delay_stride(&peer->plan->delay) > peer->plan->delay.hi;
    if (run->scenario->tick || (numbers >= NUMBERS_WORTH_A_WRITE &&
                                (has_half_window || pending >= exchange_message_capacity(peer))))
        return true;
    return will_wait &&
           (has_half_window || progress_lacks_reply(run->progress, i) ||
            !latency_is_steady(&peer->plan->latency) || run->progress->ledgers[i].device.compute ||
            run->progress->ledgers[i].pool->times[TIME_RTT].min >= QUICK_ROUND_TRIP);
}

static void send_requests(Run *run, bool will_wait) {
    for (size_t i = 0; i < run->scenario->evaluator_count; i++)
        if (is_time_to_send(run, i, will_wait))
            exchange_send_requests(&run->peers[i]);
}

// Returns when the next is due.
static Nanoseconds repeat_requests(Run *run, Nanoseconds now) {
    Nanoseconds next = NEVER;
    FOR_EACH_AWAKE(i, run->progress->scheduler)
        next = min_i64(next, exchange_repeat(&run->peers[i], now));
    return next;
}

// The link whose reply is missing, if polling it alone cannot hold anything else back.
static Link *link_to_poll(const Run *run) {
    Link *first = NULL;
    size_t awaited = 0;
    if (run->scenario->tick)
        return NULL;
    FOR_EACH_PEER(peer, run) {
        if (!peer->link || link_backlog(peer->link))
            return NULL;
        if (progress_lacks_reply(run->progress, peer->index) && !awaited++)
            first = peer->link;
        if (awaited > LINKS_WORTH_POLLING)
            return NULL;
    }
    return first;
}

void stepping_run(Run *run) {
    Spinner spinner = {0};
    Nanoseconds poll_at = 0;
    send_requests(run, true);
    while (run_goes_on(run) && !progress_is_complete(run->progress)) {
        Nanoseconds now = run_now(run), ready = scheduler_ready_at(run->progress->scheduler);
        Nanoseconds freed = progress_release(run->progress, min_i64(now, ready));
        if (now >= poll_at) {
            uv_run(&run->loop, UV_RUN_NOWAIT);
            poll_at = run_now(run) + LONGEST_UNPOLLED;
        } else if (ready <= now) {
            make_step(run, ready, now);
            progress_offer(run->progress, ready);
            send_requests(run, false);
        } else {
            send_requests(run, true);
            Link *link = link_to_poll(run);
            if (link && spinner_receive(&spinner, link))
                continue;
            Nanoseconds next = min_i64(min_i64(ready, freed), repeat_requests(run, now));
            if (next != NEVER)
                deadline_timer_set(&run->timer, run->origin + next);
            // Polling may have lost the link, and then there may be nothing left to wait for.
            uv_run(&run->loop, run_goes_on(run) ? UV_RUN_ONCE : UV_RUN_NOWAIT);
            poll_at = run_now(run) + LONGEST_UNPOLLED;
        }
    }
}
