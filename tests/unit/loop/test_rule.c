// The delay rule in virtual time, against a literal reading of it on a log of every request.
#include "loop/use_tally.h"
#include "networks.h"

#include "check.h"

#include <string.h>

enum { STEPS = 300, EARLY = 32, EVALUATORS = 3, LOG = EARLY + STEPS + 1 };

typedef struct {
    bool was_sent, was_served, was_awaited;
    int uses, repeats;
    Nanoseconds sent, arrival, queue, compute;
} Entry;

typedef struct {
    const Scenario *scenario;
    const char *keys;
    VirtualClock clock;
    int64_t newest; // the k of the present theta
    Entry entries[EVALUATORS][LOG];
} World;

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("%s at step %ld of %s", #condition, (long)world->newest, world->keys);        \
    } while (0)

static const char *one_of(uint64_t *seed, const char *const *choices) {
    int64_t count = 0;
    while (choices[count])
        count++;
    return choices[draw_integer(seed, 0, count - 1)];
}

static const char *draw_evaluator(Arena *arena, uint64_t *seed, bool has_clock, bool may_compute) {
    int lo = (int)(draw_integer(seed, 0, 1) * draw_integer(seed, 0, 6));
    int hi = (int)draw_integer(seed, lo + 1, 24);
    bool is_udp = has_clock && draw_integer(seed, 0, 1);
    const char *delay =
        has_clock ? arena_print(arena, "[%d, %d]", lo, hi) : arena_print(arena, "%d", hi);
    const char *requests =
        !has_clock    ? one_of(seed, NAMES("'all'", "{'every': 3}"))
        : may_compute ? one_of(seed, NAMES("'all'", "'newest'", "{'every': 2}", "{'every': 5}",
                                           "{'in_flight': 1}", "{'in_flight': 3}"))
                      : one_of(seed, NAMES("'all'", "'newest'", "{'every': 2}", "{'every': 5}"));
    const char *loss =
        is_udp ? one_of(seed, NAMES("0", "0.3", "{'to_bad': 0.1, 'to_good': 0.2}")) : "0";
    const char *compute =
        may_compute ? one_of(seed, NAMES("0ms", "0.5ms", "3ms", "2ms 2ms", "40ms")) : "0ms";
    const char *rate = one_of(seed, NAMES("0", "0", "0", "'2mbit'", "'300kbit'"));
    const char *outages = one_of(seed, NAMES("[]", "[]", "[['0s', '9ms'], ['100ms', '180ms']]"));
    const char *late = has_clock ? one_of(seed, NAMES("wait", "skip")) : "wait";
    const char *use = one_of(seed, NAMES("latest", "each"));
    int latency = (int)draw_integer(seed, 0, 24),
        jitter = (int)max_i64(0, draw_integer(seed, -6, 12));
    return arena_print(
        arena,
        "{'delay': %s, 'use': '%s', 'requests': %s, 'late': '%s', 'transport': '%s', 'compute': "
        "'%s', "
        "'latency': {'delay': '%dus', 'jitter': '%dus', 'loss': %s, 'rate': %s, 'outages': %s}}",
        delay, use, requests, late, is_udp ? "udp" : "tcp", compute, 500 * latency, 500 * jitter,
        loss, rate, outages);
}

static void evaluate(void *context, size_t i, Request *request, double *reply) {
    World *world = context;
    Entry *entry = &world->entries[i][EARLY + request->k];
    CHECK(request->k == world->newest && !entry->was_served);
    entry->was_served = true;
    *reply = (double)request->k;
}

static void take_notes(World *world) {
    for (size_t i = 0; i < EVALUATORS; i++) {
        const RequestQueue *queue = &world->clock.scheduler->queues[i];
        for (size_t place = 0; place < queue->count; place++) {
            const Request *request = queue_request(queue, place);
            Entry *entry = &world->entries[i][EARLY + request->k];
            *entry = (Entry){true,
                             entry->was_served,
                             entry->was_awaited,
                             entry->uses,
                             request->repeats,
                             request->sent,
                             request->arrival,
                             request->queue,
                             request->compute};
        }
    }
}

static bool is_seen(const Entry *entry, Nanoseconds due) {
    return entry->was_sent && (entry->was_awaited || entry->arrival < due);
}

// When request k was answered or overtaken.
static Nanoseconds closed_at(const Entry *log, int64_t k, int64_t n) {
    Nanoseconds first = NEVER;
    for (; k <= n; k++)
        first = log[k].was_sent ? min_i64(first, log[k].arrival) : first;
    return first;
}

static Nanoseconds wait_for(Entry *log, const DelayRule *rule, int64_t n) {
    int64_t k = n - rule->hi;
    while (k >= -EARLY && !log[k].was_sent)
        k--;
    if (rule->skips_late || k < -EARLY)
        return 0;
    Nanoseconds until = closed_at(log, k, n);
    int64_t closer = k;
    while (!log[closer].was_sent || log[closer].arrival != until)
        closer++;
    for (int64_t j = -EARLY; j <= closer; j++)
        log[j].was_awaited |= log[j].was_sent && log[j].arrival <= until;
    return until;
}

static size_t check_uses(World *world, size_t i, Nanoseconds due, size_t at) {
    const Scheduler *scheduler = world->clock.scheduler;
    const DelayRule *rule = &world->scenario->evaluators[i].delay;
    Entry *log = world->entries[i] + EARLY;
    int64_t n = world->newest, oldest = rule->use_each || rule->skips_late ? n - rule->hi : -EARLY;
    int64_t newest = n - rule->lo;
    while (newest >= oldest && !is_seen(&log[newest], due))
        newest--;
    for (int64_t k = rule->use_each ? oldest : max_i64(newest, oldest); k <= newest; k++) {
        if (!is_seen(&log[k], due) || (rule->use_each && log[k].uses))
            continue;
        const Use *use = &scheduler->uses[at++];
        CHECK(at <= scheduler->use_count && use->evaluator == (int32_t)i && use->delay == n - k);
        CHECK(*use->reply == (double)k && log[k].arrival <= scheduler->stepped);
        CHECK(use->delay <= delay_reach(rule));
        log[k].uses++;
    }
    return at;
}

// That the next request goes out exactly if the rule lets it.
static void check_request(World *world, size_t i, Nanoseconds due) {
    const DelayRule *rule = &world->scenario->evaluators[i].delay;
    const Entry *log = world->entries[i] + EARLY;
    int64_t n = world->newest, open = 0;
    for (int64_t k = n - 1; k >= -EARLY && !is_seen(&log[k], due); k--)
        open += log[k].was_sent && !(rule->skips_late && k <= n - 1 - rule->hi);
    CHECK(log[n].was_sent == (n % delay_stride(rule) == 0 && n < STEPS - rule->lo &&
                              (!rule->in_flight || open < rule->in_flight)));
}

// One at a time, never idle beside a request, and passing over only what a newer one replaces.
static void check_device(World *world, size_t i) {
    const Entry *log = world->entries[i] + EARLY;
    Nanoseconds free_at = 0;
    bool may_skip = false;
    for (int64_t k = -EARLY; k < STEPS; k++) {
        bool is_replaced =
            may_skip && log[k + 1].was_sent && log[k + 1].sent <= free_at && log[k].sent < free_at;
        if (!log[k].was_sent)
            continue;
        CHECK(log[k].was_served == !is_replaced);
        if (!log[k].was_served)
            continue;
        CHECK(log[k].sent + log[k].queue == max_i64(free_at, log[k].sent));
        free_at = log[k].sent + log[k].queue + log[k].compute;
        CHECK(log[k].arrival >= free_at);
        may_skip =
            world->scenario->evaluators[i].delay.takes_newest && log[k].compute > MILLISECOND;
    }
}

static void check_counts(World *world, size_t i, Nanoseconds due, ReplyCounts *all) {
    const RequestQueue *queue = &world->clock.scheduler->queues[i];
    ReplyCounts counts = queue_counts(queue), expected = {0};
    int64_t unused = 0, surely_dropped = 0;
    for (const Entry *entry = world->entries[i]; entry < world->entries[i] + LOG; entry++) {
        if (!entry->was_sent)
            continue;
        bool has_reply = entry->arrival != NEVER;
        reply_counts_add(&expected,
                         (ReplyCounts){1 + entry->repeats, entry->uses > 0, !entry->was_served,
                                       entry->repeats + (entry->was_served && !has_reply), 0,
                                       max_i64(entry->uses - 1, 0), 0});
        unused += has_reply && !entry->uses;
        surely_dropped += !entry->uses && is_seen(entry, due);
    }
    expected.pending = counts.pending;
    CHECK(memcmp(&counts, &expected, sizeof counts) == 0);
    CHECK(reply_counts_dropped(&counts) + counts.pending == unused &&
          reply_counts_dropped(&counts) >= surely_dropped);
    reply_counts_add(all, counts);
}

static void play(World *world, ReplyCounts *all, int *waits) {
    Scheduler *scheduler = world->clock.scheduler;
    for (world->newest = -EARLY; world->newest <= 0; world->newest++) {
        virtual_clock_send(&world->clock, world->newest);
        take_notes(world);
    }
    Nanoseconds due = 0, before = 0;
    for (world->newest = 0; world->newest < STEPS;) {
        int64_t n = world->newest;
        virtual_clock_step(&world->clock);
        take_notes(world);
        due += MILLISECOND;
        Nanoseconds now = before;
        for (size_t i = 0; i < EVALUATORS; i++) {
            const DelayRule *rule = &world->scenario->evaluators[i].delay;
            Nanoseconds until = wait_for(world->entries[i] + EARLY, rule, n);
            due = n < rule->hi ? max_i64(due, until) : due;
            now = max_i64(now, until);
        }
        *waits += now > max_i64(due, before);
        before = now = max_i64(now, due);
        CHECK(now < NEVER && scheduler->stepped == now);
        due = now - due > 250 * MILLISECOND ? now : due;
        size_t at = 0;
        for (size_t i = 0; i < EVALUATORS; i++)
            at = check_uses(world, i, due, at);
        CHECK(at == scheduler->use_count);
        virtual_clock_send(&world->clock, ++world->newest);
        take_notes(world);
        for (size_t i = 0; i < EVALUATORS; i++)
            check_request(world, i, due);
    }
    for (size_t i = 0; i < EVALUATORS; i++) {
        check_device(world, i);
        check_counts(world, i, due, all);
    }
}

static const char *draw_keys(Arena *arena, uint64_t *seed, bool may_compute) {
    const char *first = draw_evaluator(arena, seed, true, may_compute);
    const char *second = draw_evaluator(arena, seed, draw_integer(seed, 0, 2), may_compute);
    return arena_print(arena, "'evaluators': {'a': %s, 'b': %s, 'c': %s}", first, second,
                       draw_integer(seed, 0, 1) ? first : "{}");
}

TEST(every_mix_of_keys_follows_the_rule_and_its_counts_add_up) {
    uint64_t seed = 1;
    ReplyCounts all = {0};
    int waits = 0;
    for (uint32_t trial = 0; trial < 3000; trial++) {
        Arena arena = {0};
        World *world = arena_new(&arena, World, 1);
        world->keys = draw_keys(&arena, &seed, true);
        world->scenario = network_read(&arena, world->keys);
        world->clock = virtual_clock_open(&arena, world->scenario, 0, EVALUATORS,
                                          injector_tables(&arena, world->scenario),
                                          (Paths){1, trial, .lanes = 1}, 1);
        world->clock.evaluate = evaluate;
        world->clock.context = world;
        world->clock.scheduler->steps = STEPS;
        play(world, &all, &waits);
        arena_free(&arena);
    }
    assert_true(waits && all.used && all.skipped && all.lost && all.pending && all.reused &&
                reply_counts_dropped(&all));
}

static void compare_lane(const Timeline *timeline, size_t lane, VirtualClock *clock,
                         const char *keys) {
    const Scheduler *scheduler = clock->scheduler;
    virtual_clock_send(clock, scheduler->n);
    virtual_clock_step(clock);
    size_t at = 0;
    for (size_t i = 0; i < scheduler->count; i++) {
        Pick pick = timeline_pick(timeline, i, lane);
        for (int32_t j = pick.count; j--; at++)
            if (at >= scheduler->use_count || scheduler->uses[at].evaluator != (int32_t)i ||
                scheduler->uses[at].delay != pick_delay(pick, j))
                fail_msg("step %ld of %s", (long)scheduler->n - 1, keys);
    }
    assert_int_equal(at, scheduler->use_count);
}

static void compare_with_clocks(Arena *arena, const char *keys, size_t lanes, int *shortcuts) {
    const Scenario *scenario = network_read(arena, keys);
    const Nanoseconds *const *tables = injector_tables(arena, scenario);
    Timeline timeline =
        timeline_open_for(arena, scenario, tables, (Paths){1, 0, .lanes = lanes}, STEPS);
    VirtualClock clock = virtual_clock_open(arena, scenario, 0, scenario->evaluator_count, tables,
                                            (Paths){1, (uint32_t)lanes - 1, .lanes = 1}, 0);
    clock.scheduler->steps = STEPS;
    for (int64_t k = -EARLY; k < 0; k++)
        virtual_clock_send(&clock, k);
    UseTally *tallies = arena_new(arena, UseTally, scenario->evaluator_count);
    FOR_EACH_GROUP(i, scenario)
        tallies[i] = use_tally_open(arena, &scenario->evaluators[i], timeline.lanes, 1);
    for (int64_t n = 0; n < STEPS; n++) {
        timeline_step(&timeline);
        compare_lane(&timeline, lanes - 1, &clock, keys);
        FOR_EACH_GROUP(i, scenario)
            use_tally_add(&tallies[i], n, timeline.picks + (i + 1) * timeline.lanes - 1);
    }
    ReplyCounts *counts = arena_new(arena, ReplyCounts, scenario->evaluator_count), ours = {0},
                theirs = {0};
    timeline_count(&timeline, lanes - 1, counts);
    FOR_EACH_GROUP(i, scenario) {
        use_tally_report(&tallies[i], 1, &counts[i]);
        assert_true(reply_counts_dropped(&counts[i]) >= 0);
    }
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        reply_counts_add(&ours, counts[i]);
        reply_counts_add(&theirs, queue_counts(&clock.scheduler->queues[i]));
    }
    ours.pending = theirs.pending;
    assert_memory_equal(&ours, &theirs, sizeof ours);
    *shortcuts += !timeline.clocks;
}

TEST(lanes_that_go_together_have_the_picks_of_the_whole_rule) {
    uint64_t seed = 2;
    int shortcuts = 0;
    for (int trial = 0; trial < 3000; trial++) {
        Arena arena = {0};
        const char *alone = draw_evaluator(&arena, &seed, true, false);
        const char *beside =
            one_of(&seed, NAMES("{}", "{'delay': 4, 'requests': {'every': 3}}",
                                "{'delay': {'uniform': [1, 7]}, 'requests': {'every': 2}}",
                                ("{'delay': {'values': [0, 5, null]}, 'use': 'each', 'requests': "
                                 "{'every': 2}, 'count': 9}")));
        compare_with_clocks(&arena,
                            arena_print(&arena,
                                        "'mobile': %s, 'evaluators': {'a': {'count': %d, %s}",
                                        beside, trial % 2 ? 1 : 11, alone + 1),
                            trial % 2 ? LANE_MULTIPLE : 1, &shortcuts);
        arena_free(&arena);
    }
    assert_in_range(shortcuts, 1000, 2500);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_mix_of_keys_follows_the_rule_and_its_counts_add_up),
        cmocka_unit_test(lanes_that_go_together_have_the_picks_of_the_whole_rule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
