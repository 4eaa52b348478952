#include "loop/schedule.h"

static Feed open_feed(Arena *arena, const DelayRule *rule) {
    int64_t first = delay_first_request(rule), slots = 1;
    while (slots <= rule->hi)
        slots *= 2;
    return (Feed){.lo = rule->lo,
                  .hi = rule->hi,
                  .use_each = rule->use_each,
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

void schedule_keep(Schedule *schedule, Keeper *keeper) {
    keep_integer(keeper, "schedule.n", &schedule->n);
    keep_integer(keeper, "schedule.due", &schedule->due);
    keep_integer(keeper, "schedule.stepped", &schedule->stepped);
    for (Feed *feed = schedule->feeds; feed < schedule->feeds + schedule->feed_count; feed++) {
        keep_integer(keeper, "feed.unanswered", &feed->unanswered);
        keep_integer(keeper, "feed.unseen", &feed->unseen);
        keep_integer(keeper, "feed.last_arrival", &feed->last_arrival);
        keep_integer(keeper, "feed.waits", &feed->waits);
        keeper->integers(keeper, "feed.arrivals", feed->arrivals, (size_t)feed->mask + 1);
    }
}
