// For `each`: the replies that the coming steps will use, once each reply's delay is known.
#pragma once

#include "loop/pick.h"

// Rings of [time & mask][lanes]. A step's replies form a linked list of delays that ends with
// NO_REPLY, so that a step costs the same however far apart lo and hi are.
typedef struct {
    size_t lanes, capacity;
    int64_t mask;
    int32_t *newest; // by step
    int32_t *older;  // by request
    int32_t *lists;  // for the picks, [step & 1][lanes][capacity]
} Bookings;

Bookings bookings_open(Arena *arena, const DelayRule *rule, size_t lanes);

void bookings_clear(Bookings *bookings);

// Step k + delays[lane] will use reply k, unless that is NO_REPLY or before step n. Call it with
// rising k.
void bookings_add(Bookings *bookings, int64_t k, const int32_t *delays, int64_t n);

// Sets picks[lane] for step n. A pick of no reply has the delay `none`.
void bookings_pick(Bookings *bookings, int64_t n, int32_t none, Pick *picks);

void bookings_copy(Bookings *to, size_t to_lane, const Bookings *from, size_t from_lane);
