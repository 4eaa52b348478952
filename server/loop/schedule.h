// The delay rule, as a state machine in integers. It is told when replies arrive, and says when
// step n may be made and which replies it uses:
//
//   Step n waits until every request k <= n - hi is answered, and uses only replies k <= n - lo.
//   With a tick it falls due at (n + 1) * tick, and sees what arrived strictly before that.
//
// A late step still sees only what it would have seen on time, so catching up does not shorten
// delays. But where a delay follows the clock, a wait for a request before 0 moves the clock on:
// catching up on it would start bunches of steps that last for ever.
// Times count from when request 0 went out. Each lane has a clock and arrivals of its own.
#pragma once

#include "base/archive.h"
#include "loop/pick.h"

#define LATENESS_THAT_RESETS (250 * MILLISECOND)

// One evaluator's replies. Arrays are [lanes].
typedef struct {
    int64_t lo, hi;
    bool use_each;
    bool is_exact; // the delay does not follow the clock, so `awaited` is the pick
    Pick *awaited; // step n waits for reply n - delay: hi, unless the caller draws another
    int64_t first, unanswered; // request numbers
    int64_t *unseen;           // the first reply that no step has seen
    Nanoseconds *arrivals;     // [request & mask][lanes]
    int64_t mask;
} Feed;

typedef struct {
    Feed *feeds;
    size_t feed_count, lanes;
    Nanoseconds tick;
    int64_t early_steps; // those that may wait for a request before 0; none if no delay follows the
                         // clock
    int64_t n;
    Nanoseconds *due;     // of step n; with no tick, when the step before was made
    Nanoseconds *stepped; // when the step before was made
} Schedule;

// How punctual a step is.
typedef struct {
    Nanoseconds lateness;
    bool resets_clock;
} Punctuality;

// The scenario's delays must have their bounds: none is still "measured" or "auto".
Schedule schedule_open(Arena *arena, const Scenario *scenario, size_t lanes);

// Records feed i's next reply, which came at now[lane] and has added[lane] of latency to serve.
// Replies stay in order, as over TCP. The result is when it counts as arrived in each lane.
const Nanoseconds *schedule_answer(Schedule *schedule, size_t i, const Nanoseconds *now,
                                   const Nanoseconds *added);

// When the last reply that step n must have from feed i arrives: NEVER if it is not answered yet.
Nanoseconds schedule_needed_at(const Schedule *schedule, size_t i, size_t lane);

// ready[lane] is the earliest time for step n, or NEVER while it lacks a reply.
void schedule_ready_at(const Schedule *schedule, Nanoseconds *ready);

// Of step n in lane 0, if it is made at `now`.
Punctuality schedule_punctuality(const Schedule *schedule, Nanoseconds now);

// Whether feed i holds step n up, in lane 0.
bool schedule_waits_for(const Schedule *schedule, size_t i);

// Makes step n at now[lane], which is not before it is ready, and sets picks[feed][lane].
void schedule_step(Schedule *schedule, const Nanoseconds *now, Pick *picks);

void schedule_copy_lane(Schedule *schedule, size_t from, size_t to);

// For one lane. Each part of a run is at the same step n, which the checkpoint holds once.
void schedule_archive(Schedule *schedule, int64_t n, Archive *archive);
void schedule_archive_feed(Schedule *schedule, size_t i, Archive *archive);
