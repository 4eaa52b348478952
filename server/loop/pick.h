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

// The delay of the j-th newest reply, from 0.
static inline int32_t pick_delay(Pick pick, int32_t j) {
    return pick.list ? pick.list[j] : pick.delay + j;
}

// Picks with lists never count as the same, since the earlier one's may be gone.
static inline bool pick_repeats(Pick pick, Pick before) {
    return pick.delay == before.delay && pick.count == before.count && !pick.list && !before.list;
}

// A power of two with room for requests n - hi to n.
static inline size_t delay_ring_slots(const DelayRule *rule) {
    size_t slots = 2;
    while ((int64_t)slots <= rule->hi)
        slots *= 2;
    return slots;
}

// The most delays that a list can hold under this rule.
static inline size_t pick_list_capacity(const DelayRule *rule) {
    if (rule->kind != DELAY_DRAWN || !rule->use_each)
        return 0;
    size_t span = (size_t)(rule->hi - rule->lo + 1);
    return rule->values ? min_size(span, rule->values->count) : span;
}
