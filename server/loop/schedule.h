// The delay rule, as a state machine in integers. It is told when replies arrive, and says when
// step n may be made and which replies it uses:
//
//   Step n waits until every request k <= n - hi is answered, and uses only replies k <= n - lo.
//   With a tick it falls due at (n + 1) * tick, and sees what arrived strictly before that.
//
// A late step still sees only what it would have seen on time, so catching up does not shorten
// delays. Times count from when request 0 went out.
#pragma once

#include "loop/keeper.h"
#include "model/scenario.h"

#define LATENESS_THAT_RESETS (250 * MILLISECOND)

// Step n uses `count` replies in a row, of which the newest is n - delay.
typedef struct {
    int32_t delay, count;
} Pick;

// One evaluator's replies. Each index is a request number.
typedef struct {
    int64_t lo, hi;
    bool use_each;
    bool is_exact; // the delay does not follow the clock
    int64_t delay; // the longest for this step: hi, unless the caller draws one
    int64_t first;
    int64_t unanswered, unseen; // the first request that is so
    Nanoseconds *arrivals;      // at request & mask
    int64_t mask;
    Nanoseconds last_arrival;
    int64_t waits; // steps that this evaluator held up
} Feed;

typedef struct {
    Feed feeds[MOST_EVALUATORS];
    size_t feed_count;
    Nanoseconds tick;
    int64_t n;
    Nanoseconds due;     // of step n; with no tick, when the step before was made
    Nanoseconds stepped; // when the step before was made
} Schedule;

typedef struct {
    Pick picks[MOST_EVALUATORS];
    bool waited[MOST_EVALUATORS];
    Nanoseconds lateness;
    bool clock_was_reset;
} Step;

// The scenario's delays must have their bounds: none is still "measured" or "auto".
Schedule schedule_open(Arena *arena, const Scenario *scenario);

// Each part of a run is at the same step n, which the checkpoint holds once.
void schedule_keep(Schedule *schedule, int64_t n, Keeper *keeper);

// The rest is inline because a simulation calls it for every path at every step.

// Records the evaluator's next reply. Replies stay in order, as over TCP, so the result is the
// time from which this one counts as arrived.
static inline Nanoseconds schedule_answer(Feed *feed, Nanoseconds arrival) {
    feed->last_arrival = max_i64(feed->last_arrival, arrival);
    feed->arrivals[feed->unanswered++ & feed->mask] = feed->last_arrival;
    return feed->last_arrival;
}

// When the last reply that step n must have arrives: NEVER if it is not answered yet.
static inline Nanoseconds schedule_needed_at(const Feed *feed, int64_t n) {
    int64_t k = n - feed->delay;
    if (k >= feed->unanswered)
        return NEVER;
    return k < feed->first ? 0 : feed->arrivals[k & feed->mask];
}

// The earliest time for step n, or NEVER while it lacks a reply.
static inline Nanoseconds schedule_ready_at(const Schedule *schedule) {
    Nanoseconds ready = max_i64(schedule->due, schedule->stepped);
    for (size_t i = 0; i < schedule->feed_count; i++)
        ready = max_i64(ready, schedule_needed_at(&schedule->feeds[i], schedule->n));
    return ready;
}

static inline Pick schedule_pick(Feed *feed, int64_t n, Nanoseconds due) {
    if (feed->is_exact)
        return (Pick){(int32_t)feed->delay, 1};
    int64_t unseen = max_i64(feed->unseen, n - feed->hi + 1);
    int64_t end = min_i64(feed->unanswered, n - feed->lo + 1);
    while (unseen < end && feed->arrivals[unseen & feed->mask] < due)
        unseen++;
    int64_t count = feed->use_each ? unseen - feed->unseen : unseen > feed->first;
    feed->unseen = unseen;
    return (Pick){count ? (int32_t)(n + 1 - unseen) : 0, (int32_t)count};
}

// Makes step n at `now`, which is not before schedule_ready_at.
static inline Step schedule_step(Schedule *schedule, Nanoseconds now) {
    Step step = {.lateness = schedule->tick ? now - schedule->due : 0};
    Nanoseconds free_at = max_i64(schedule->due, schedule->stepped);
    step.clock_was_reset = step.lateness > LATENESS_THAT_RESETS;
    if (step.clock_was_reset || !schedule->tick)
        schedule->due = now;
    for (size_t i = 0; i < schedule->feed_count; i++) {
        Feed *feed = &schedule->feeds[i];
        step.waited[i] = schedule_needed_at(feed, schedule->n) > free_at;
        feed->waits += step.waited[i];
        step.picks[i] = schedule_pick(feed, schedule->n, schedule->due);
    }
    schedule->n++;
    schedule->due += schedule->tick;
    schedule->stepped = now;
    return step;
}
