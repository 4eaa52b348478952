#include "loop/bookings.h"

#include "model/lanes.h"

static int32_t *at_time(const Bookings *bookings, int32_t *ring, int64_t time) {
    return ring + (size_t)(time & bookings->mask) * bookings->lanes;
}

Bookings bookings_open(Arena *arena, const DelayRule *rule, size_t lanes) {
    size_t slots = delay_ring_slots(rule), capacity = pick_most_replies(rule);
    Bookings bookings = {lanes,
                         capacity,
                         (int64_t)slots - 1,
                         arena_new(arena, int32_t, slots * lanes),
                         arena_new(arena, int32_t, slots * lanes),
                         arena_new(arena, int32_t, 2 * capacity * lanes)};
    bookings_clear(&bookings);
    return bookings;
}

void bookings_clear(Bookings *bookings) {
    for (size_t at = 0; at < (size_t)(bookings->mask + 1) * bookings->lanes; at++)
        bookings->newest[at] = NO_REPLY;
}

void bookings_add(Bookings *bookings, int64_t k, const int32_t *delays, int64_t n) {
    int32_t *older = at_time(bookings, bookings->older, k);
    for (size_t lane = 0; lane < bookings->lanes; lane++) {
        int32_t delay = delays[lane];
        if (delay == NO_REPLY || k + delay < n)
            continue;
        int32_t *newest = at_time(bookings, bookings->newest, k + delay) + lane;
        older[lane] = *newest;
        *newest = delay;
    }
}

void bookings_pick(Bookings *bookings, int64_t n, int32_t none, Pick *picks) {
    int32_t *newest = at_time(bookings, bookings->newest, n);
    int32_t *lists = bookings->lists + (size_t)(n & 1) * bookings->lanes * bookings->capacity;
    for (size_t lane = 0; lane < bookings->lanes; lane++) {
        int32_t *list = lists + lane * bookings->capacity, count = 0;
        for (int32_t delay = newest[lane]; delay != NO_REPLY;
             delay = at_time(bookings, bookings->older, n - delay)[lane])
            list[count++] = delay;
        newest[lane] = NO_REPLY;
        picks[lane] = count ? pick_of_list(list, count) : (Pick){.delay = none};
    }
}

void bookings_copy(Bookings *to, size_t to_lane, const Bookings *from, size_t from_lane) {
    size_t slots = (size_t)to->mask + 1;
    COPY_BETWEEN(to->newest, to_lane, from->newest, from_lane, slots, to->lanes);
    COPY_BETWEEN(to->older, to_lane, from->older, from_lane, slots, to->lanes);
}
