// The replies of one evaluator that a step uses.
#pragma once

#include "model/scenario.h"

// Step n uses `count` replies, of which the newest is n - delay. They lie in a row, unless `list`
// holds their delays, rising. Whoever made the pick owns the list, and keeps it for one more step.
typedef struct {
    int32_t delay, count;
    const int32_t *list;
} Pick;

static inline Pick pick_one(int64_t delay) {
    return (Pick){.delay = (int32_t)delay, .count = 1};
}

// The delays must rise.
static inline Pick pick_of_list(const int32_t *list, int32_t count) {
    return (Pick){list[0], count, list[count - 1] - list[0] >= count ? list : NULL};
}

// The delay of the j-th newest reply, from 0.
static inline int32_t pick_delay(Pick pick, int32_t j) {
    return pick.list ? pick.list[j] : pick.delay + j;
}

// The longest of its delays, or -1 with none.
static inline int32_t pick_oldest(Pick pick) {
    return pick.count ? pick_delay(pick, pick.count - 1) : -1;
}

// Picks with lists never count as the same, since the earlier one's may be gone.
static inline bool pick_repeats(Pick pick, Pick before) {
    return pick.delay == before.delay && pick.count == before.count && !pick.list && !before.list;
}

// A power of two with room for requests n - oldest to n.
static inline size_t ring_slots(int64_t oldest) {
    size_t slots = 2;
    while ((int64_t)slots <= oldest)
        slots *= 2;
    return slots;
}

static inline size_t delay_ring_slots(const DelayRule *rule) {
    return ring_slots(rule->hi);
}

// The most replies that a step can use under this rule.
static inline size_t pick_most_replies(const DelayRule *rule) {
    size_t span = rule->use_each ? (size_t)(rule->hi - rule->lo + 1) : 1;
    return rule->values ? min_size(span, rule->values->count) : span;
}

// The most delays that a list can hold under this rule.
static inline size_t pick_list_capacity(const DelayRule *rule) {
    bool has_gaps = rule->kind == DELAY_DRAWN || rule->is_datagram || rule->takes_newest ||
                    rule->every > 1 || rule->in_flight;
    return rule->use_each && has_gaps ? pick_most_replies(rule) : 0;
}
