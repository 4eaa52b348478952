#include "loop/schedule.h"

#include "model/lanes.h"

enum { LOOKAHEAD = 4 };

static int64_t *filled(Arena *arena, size_t lanes, int64_t value) {
    int64_t *array = arena_new(arena, int64_t, lanes);
    for (size_t lane = 0; lane < lanes; lane++)
        array[lane] = value;
    return array;
}

static Feed open_feed(Arena *arena, const DelayRule *rule, size_t lanes) {
    int64_t first = delay_first_request(rule);
    size_t slots = delay_ring_slots(rule);
    Pick *awaited = arena_new(arena, Pick, lanes);
    for (size_t lane = 0; lane < lanes; lane++)
        awaited[lane] = pick_one(rule->hi);
    return (Feed){.lo = rule->lo,
                  .hi = rule->hi,
                  .use_each = rule->use_each,
                  .is_exact = !delay_follows_clock(rule),
                  .awaited = awaited,
                  .first = first,
                  .unanswered = first,
                  .unseen = filled(arena, lanes, first),
                  .arrivals = arena_allocate(arena, slots * lanes, sizeof(Nanoseconds)),
                  .mask = (int64_t)slots - 1};
}

Schedule schedule_open(Arena *arena, const Scenario *scenario, size_t lanes) {
    Schedule schedule = {.feeds = arena_new(arena, Feed, scenario->evaluator_count),
                         .feed_count = scenario->evaluator_count,
                         .lanes = lanes,
                         .tick = scenario->tick,
                         .due = filled(arena, lanes, scenario->tick),
                         .stepped = filled(arena, lanes, 0)};
    for (size_t i = 0; i < schedule.feed_count; i++)
        schedule.feeds[i] = open_feed(arena, &scenario->evaluators[i].delay, lanes);
    bool follows_clock = scenario_follows_clock(scenario);
    for (size_t i = 0; follows_clock && i < schedule.feed_count; i++)
        schedule.early_steps = max_i64(schedule.early_steps, schedule.feeds[i].hi);
    return schedule;
}

KERNEL_PART Nanoseconds *arrivals_of(const Feed *feed, int64_t k, size_t lanes) {
    return feed->arrivals + (size_t)(k & feed->mask) * lanes;
}

KERNEL_PART const Nanoseconds *answer(Feed *feed, const Nanoseconds *now, const Nanoseconds *added,
                                      size_t lanes) {
    const Nanoseconds *before = arrivals_of(feed, feed->unanswered - 1, lanes);
    Nanoseconds *restrict arrivals = arrivals_of(feed, feed->unanswered++, lanes);
    for (size_t lane = 0; lane < lanes; lane++)
        arrivals[lane] = max_i64(before[lane], now[lane] + added[lane]);
    return arrivals;
}

KERNEL const Nanoseconds *schedule_answer(Schedule *schedule, size_t i, const Nanoseconds *now,
                                          const Nanoseconds *added) {
    return FOR_LANES(schedule->lanes, answer, &schedule->feeds[i], now, added);
}

KERNEL_PART Nanoseconds needed_at(const Feed *feed, int64_t n, size_t lane, size_t lanes) {
    int64_t k = n - feed->awaited[lane].delay;
    if (k >= feed->unanswered)
        return NEVER;
    return k < feed->first ? 0 : arrivals_of(feed, k, lanes)[lane];
}

Nanoseconds schedule_needed_at(const Schedule *schedule, size_t i, size_t lane) {
    return needed_at(&schedule->feeds[i], schedule->n, lane, schedule->lanes);
}

KERNEL_PART void find_ready(const Schedule *schedule, Nanoseconds *restrict ready, size_t lanes) {
    for (size_t lane = 0; lane < lanes; lane++)
        ready[lane] = max_i64(schedule->due[lane], schedule->stepped[lane]);
    for (size_t i = 0; i < schedule->feed_count; i++)
        for (size_t lane = 0; lane < lanes; lane++)
            ready[lane] =
                max_i64(ready[lane], needed_at(&schedule->feeds[i], schedule->n, lane, lanes));
}

KERNEL void schedule_ready_at(const Schedule *schedule, Nanoseconds *ready) {
    FOR_LANES(schedule->lanes, find_ready, schedule, ready);
}

static Nanoseconds early_due(const Schedule *schedule, size_t lane) {
    Nanoseconds due = schedule->due[lane];
    for (size_t i = 0; i < schedule->feed_count; i++)
        if (schedule->n < schedule->feeds[i].awaited[lane].delay)
            due = max_i64(due, schedule_needed_at(schedule, i, lane));
    return due;
}

Punctuality schedule_punctuality(const Schedule *schedule, Nanoseconds now) {
    Nanoseconds due = schedule->n < schedule->early_steps ? early_due(schedule, 0) : *schedule->due;
    Punctuality result = {.lateness = schedule->tick ? now - due : 0};
    result.resets_clock = result.lateness > LATENESS_THAT_RESETS;
    return result;
}

bool schedule_waits_for(const Schedule *schedule, size_t i) {
    return schedule_needed_at(schedule, i, 0) > max_i64(*schedule->due, *schedule->stepped);
}

// The first reply from k on, up to `end`, that had not arrived before `due`. Arrivals never fall,
// so several can be counted at once, which spares a branch that jitter makes unpredictable.
KERNEL_PART int64_t first_late(const Feed *feed, int64_t k, int64_t end, Nanoseconds due,
                               size_t lane, size_t lanes) {
    for (int64_t early = LOOKAHEAD; early == LOOKAHEAD && k < end; k = min_i64(k + early, end)) {
        early = 0;
        for (int64_t ahead = 0; ahead < LOOKAHEAD; ahead++)
            early += arrivals_of(feed, min_i64(k + ahead, end - 1), lanes)[lane] < due;
    }
    return k;
}

KERNEL_PART void pick(const Feed feed, int64_t n, const Nanoseconds *due, size_t lanes,
                      Pick *picks) {
    if (feed.is_exact) {
        for (size_t lane = 0; lane < lanes; lane++)
            picks[lane] = feed.awaited[lane];
        return;
    }
    int64_t end = min_i64(feed.unanswered, n - feed.lo + 1);
    for (size_t lane = 0; lane < lanes; lane++) {
        int64_t unseen = first_late(&feed, max_i64(feed.unseen[lane], n - feed.hi + 1), end,
                                    due[lane], lane, lanes);
        int64_t count = feed.use_each ? unseen - feed.unseen[lane] : unseen > feed.first;
        feed.unseen[lane] = unseen;
        picks[lane] = (Pick){count ? (int32_t)(n + 1 - unseen) : 0, (int32_t)count, NULL};
    }
}

KERNEL_PART void step(Schedule *schedule, const Nanoseconds *now, Pick *picks, size_t lanes) {
    for (size_t lane = 0; schedule->n < schedule->early_steps && lane < lanes; lane++)
        schedule->due[lane] = early_due(schedule, lane);
    Nanoseconds *due = schedule->due, tick = schedule->tick;
    Nanoseconds allowed = tick ? LATENESS_THAT_RESETS : 0;
    for (size_t lane = 0; lane < lanes; lane++)
        due[lane] = now[lane] - due[lane] > allowed ? now[lane] : due[lane];
    for (size_t i = 0; i < schedule->feed_count; i++)
        pick(schedule->feeds[i], schedule->n, due, lanes, picks + i * lanes);
    for (size_t lane = 0; lane < lanes; lane++) {
        due[lane] += tick;
        schedule->stepped[lane] = now[lane];
    }
    schedule->n++;
}

KERNEL void schedule_step(Schedule *schedule, const Nanoseconds *now, Pick *picks) {
    FOR_LANES(schedule->lanes, step, schedule, now, picks);
}

void schedule_copy_lane(Schedule *schedule, size_t from, size_t to) {
    schedule->due[to] = schedule->due[from];
    schedule->stepped[to] = schedule->stepped[from];
    for (Feed *feed = schedule->feeds; feed < schedule->feeds + schedule->feed_count; feed++) {
        feed->unseen[to] = feed->unseen[from];
        COPY_LANE(feed->arrivals, (size_t)feed->mask + 1, schedule->lanes, from, to);
    }
}

void schedule_archive(Schedule *schedule, int64_t n, Archive *archive) {
    schedule->n = n;
    archive_count(archive, "schedule.due", schedule->due);
    archive_count(archive, "schedule.stepped", schedule->stepped);
}

void schedule_archive_feed(Schedule *schedule, size_t i, Archive *archive) {
    Feed *feed = &schedule->feeds[i];
    int64_t oldest = max_i64(feed->first, schedule->n - feed->hi);
    archive_integer(archive, "feed.unanswered", &feed->unanswered, oldest, schedule->n + 1);
    archive_integer(archive, "feed.unseen", feed->unseen, feed->is_exact ? feed->first : oldest,
                    feed->unanswered);
    archive->integers(archive, "feed.arrivals", feed->arrivals, (size_t)feed->mask + 1, 0,
                      LARGEST_KEPT);
}
