#include "loop/schedule.h"

static Feed open_feed(Arena *arena, const DelayRule *rule) {
    int64_t first = delay_first_request(rule), slots = 1;
    while (slots <= rule->hi)
        slots *= 2;
    return (Feed){.lo = rule->lo,
                  .hi = rule->hi,
                  .use_each = rule->use_each,
                  .is_exact = rule->kind == DELAY_DRAWN || rule->lo == rule->hi,
                  .delay = rule->hi,
                  .first = first,
                  .unanswered = first,
                  .unseen = first,
                  .arrivals = arena_new(arena, Nanoseconds, (size_t)slots),
                  .mask = slots - 1};
}

Schedule schedule_open(Arena *arena, const Scenario *scenario) {
    Schedule schedule = {
        .feed_count = scenario->evaluator_count, .tick = scenario->tick, .due = scenario->tick};
    for (size_t i = 0; i < schedule.feed_count; i++)
        schedule.feeds[i] = open_feed(arena, &scenario->evaluators[i].delay);
    return schedule;
}

void schedule_keep(Schedule *schedule, int64_t n, Keeper *keeper) {
    schedule->n = n;
    keep_count(keeper, "schedule.due", &schedule->due);
    keep_count(keeper, "schedule.stepped", &schedule->stepped);
    for (Feed *feed = schedule->feeds; feed < schedule->feeds + schedule->feed_count; feed++) {
        keep_integer(keeper, "feed.unanswered", &feed->unanswered,
                     max_i64(feed->first, n - feed->hi), n + 1);
        keep_integer(keeper, "feed.unseen", &feed->unseen,
                     feed->is_exact ? feed->first : max_i64(feed->first, n - feed->hi),
                     feed->unanswered);
        keep_count(keeper, "feed.last_arrival", &feed->last_arrival);
        keep_count(keeper, "feed.waits", &feed->waits);
        keeper->integers(keeper, "feed.arrivals", feed->arrivals, (size_t)feed->mask + 1, 0,
                         LARGEST_KEPT);
    }
}
