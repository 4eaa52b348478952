#include "loop/arrivals.h"

#include "model/lanes.h"

static const int32_t NONE = 1 << 30; // older than any delay

static int32_t *newest_at(const Arrivals *arrivals, int64_t n) {
    return arrivals->newest + (size_t)(n & arrivals->mask) * arrivals->lanes;
}

// Sets the delay at which each lane's reply to request k can first be used, or NO_REPLY.
KERNEL_PART void find_delays(Arrivals *arrivals, int64_t k, size_t lanes) {
    const DelayRule rule = arrivals->rule;
    const Nanoseconds *added = arrivals->added;
    int32_t *restrict delays = arrivals->delays;
    int64_t *restrict last_seen = arrivals->last_seen, *restrict lost = arrivals->lost,
                      *restrict pending = arrivals->pending;
    int64_t first = max_i64(k, 0), steps = arrivals->steps, tick = arrivals->tick;
    for (size_t lane = 0; lane < lanes; lane++)
        arrivals->sent[lane] = first * tick;
    injector_draw(&arrivals->link, k, arrivals->sent, arrivals->added);
    for (size_t lane = 0; lane < lanes; lane++) {
        bool is_lost = added[lane] == LOST;
        int64_t seen = first + added[lane] / tick;
        if (!rule.is_datagram)
            last_seen[lane] = seen = max_i64(seen, last_seen[lane]);
        lost[lane] += is_lost;
        pending[lane] += !is_lost && seen >= steps;
        delays[lane] =
            is_lost || seen - k > rule.hi ? NO_REPLY : (int32_t)max_i64(seen - k, rule.lo);
    }
}

KERNEL_PART void book(Arrivals *arrivals, int64_t k, size_t lanes) {
    const DelayRule *rule = &arrivals->rule;
    int32_t *delays = arrivals->delays;
    if (!delay_sends(rule, k) || k >= arrivals->steps - rule->lo)
        return;
    if (delay_follows_clock(rule))
        find_delays(arrivals, k, lanes);
    if (rule->use_each)
        bookings_add(&arrivals->each, k, delays, 0);
    for (size_t lane = 0; !rule->use_each && lane < lanes; lane++)
        if (delays[lane] != NO_REPLY)
            newest_at(arrivals, k + delays[lane])[lane] = delays[lane];
}

static int32_t *filled(Arena *arena, size_t count, int32_t value) {
    int32_t *values = arena_new(arena, int32_t, count);
    for (size_t at = 0; at < count; at++)
        values[at] = value;
    return values;
}

Arrivals arrivals_open(Arena *arena, const EvaluatorPlan *plan, const Nanoseconds *table,
                       Nanoseconds tick, Paths paths, int64_t steps) {
    const DelayRule *rule = &plan->delay;
    size_t lanes = paths.lanes, slots = delay_ring_slots(rule);
    Arrivals arrivals = {*rule,
                         tick,
                         lanes,
                         steps,
                         injector_open(arena, plan, table, paths),
                         .mask = (int64_t)slots - 1,
                         .held = filled(arena, lanes, NONE),
                         .last_seen = arena_new(arena, int64_t, lanes),
                         .lost = arena_new(arena, int64_t, lanes),
                         .pending = arena_new(arena, int64_t, lanes),
                         .delays = filled(arena, lanes, (int32_t)rule->lo),
                         .sent = arena_new(arena, Nanoseconds, lanes),
                         .added = arena_new(arena, Nanoseconds, lanes)};
    if (rule->use_each)
        arrivals.each = bookings_open(arena, rule, lanes);
    else
        arrivals.newest = filled(arena, slots * lanes, NONE);
    for (int64_t k = delay_first_request(rule); k < 0; k++)
        book(&arrivals, k, lanes);
    return arrivals;
}

KERNEL_PART void pick(Arrivals *arrivals, int64_t n, Pick *restrict picks, size_t lanes) {
    book(arrivals, n, lanes);
    if (arrivals->rule.use_each) {
        bookings_pick(&arrivals->each, n, 0, picks);
        return;
    }
    int32_t *restrict newest = newest_at(arrivals, n), *restrict held = arrivals->held;
    int32_t oldest = (int32_t)(arrivals->rule.hi +
                               (arrivals->rule.skips_late ? 0 : delay_stride(&arrivals->rule) - 1));
    for (size_t lane = 0; lane < lanes; lane++) {
        int32_t delay = newest[lane] <= held[lane] ? newest[lane] : held[lane] + 1;
        held[lane] = delay > oldest ? NONE : delay;
        newest[lane] = NONE;
    }
    for (size_t lane = 0; lane < lanes; lane++)
        picks[lane] = (Pick){held[lane] == NONE ? 0 : held[lane], held[lane] != NONE, NULL};
}

KERNEL void arrivals_pick(Arrivals *arrivals, int64_t n, Pick *picks) {
    FOR_LANES(arrivals->lanes, pick, arrivals, n, picks);
}

void arrivals_copy_lane(Arrivals *arrivals, size_t from, size_t to) {
    injector_copy(&arrivals->link, to, &arrivals->link, from);
    arrivals->held[to] = arrivals->held[from];
    arrivals->last_seen[to] = arrivals->last_seen[from];
    if (arrivals->rule.use_each)
        bookings_copy(&arrivals->each, to, &arrivals->each, from);
    else
        COPY_LANE(arrivals->newest, (size_t)arrivals->mask + 1, arrivals->lanes, from, to);
}
