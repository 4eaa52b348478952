#include "check.h"

#include "loop/schedule.h"

enum { STEPS = 600, MAX_DELAY = 40, REQUESTS = STEPS + MAX_DELAY + 1 };

enum { REMOTES = 2 };

typedef struct {
    Punctuality punctuality;
    bool waited;
    Pick picks[REMOTES];
} Step;

static Nanoseconds ready_at(const Schedule *schedule) {
    Nanoseconds ready;
    schedule_ready_at(schedule, &ready);
    return ready;
}

static Step step_at(Schedule *schedule, Nanoseconds now) {
    Step step = {.punctuality = schedule_punctuality(schedule, now)};
    step.waited = schedule_waits_for(schedule, 0);
    schedule_step(schedule, &now, step.picks);
    return step;
}

static Schedule open_one(Arena *arena, Nanoseconds tick, DelayRule rule) {
    Scenario scenario = {.tick = tick,
                         .evaluator_count = 1,
                         .evaluators = &(EvaluatorPlan){.model.count = 1, .delay = rule}};
    return schedule_open(arena, &scenario, 1);
}

// Request n goes out at the time of the step before, and is answered `round_trip` later.
static Step step_with(Schedule *schedule, Nanoseconds round_trip) {
    while (schedule->feeds->unanswered <= schedule->n)
        schedule_answer(schedule, 0, schedule->stepped, &round_trip);
    return step_at(schedule, ready_at(schedule));
}

TEST(a_steady_round_trip_gives_its_floor_in_ticks) {
    static const struct {
        Nanoseconds round_trip;
        int32_t delay;
    } CASES[] = {{0, 0},
                 {MILLISECOND - 1, 0},
                 {MILLISECOND, 1},
                 {30 * MILLISECOND - 1, 29},
                 {30 * MILLISECOND, 30}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Arena arena = {0};
        Schedule schedule = open_one(&arena, MILLISECOND, (DelayRule){.hi = 100});
        for (int64_t n = 0; n < 200; n++) {
            Pick pick = step_with(&schedule, CASES[i].round_trip).picks[0];
            assert_int_equal(pick.count, n >= CASES[i].delay);
            assert_int_equal(pick.delay, pick.count ? CASES[i].delay : 0);
            assert_int_equal(*schedule.stepped, (n + 1) * MILLISECOND);
        }
        arena_free(&arena);
    }
}

TEST(a_round_trip_within_the_bounds_settles_at_its_floor_whatever_the_first_wait) {
    for (int64_t lo = 0; lo <= 30; lo += 5) {
        Arena arena = {0};
        Schedule schedule = open_one(&arena, MILLISECOND, (DelayRule){.lo = lo, .hi = 35});
        for (int64_t n = 0; n < 200; n++) {
            Step step = step_with(&schedule, 32 * MILLISECOND);
            assert_int_equal(step.punctuality.lateness, 0);
            assert_true(n < 70 || step.picks[0].delay == 32);
        }
        arena_free(&arena);
    }
}

TEST(only_lateness_over_250_ms_resets_the_clock) {
    for (Nanoseconds over = 0; over <= 1; over++) {
        Arena arena = {0};
        Schedule schedule = open_one(&arena, MILLISECOND, (DelayRule){0});
        Step step = step_with(&schedule, 251 * MILLISECOND + over);
        Punctuality late = step.punctuality;
        assert_int_equal(late.lateness, 250 * MILLISECOND + over);
        assert_int_equal(late.resets_clock, over);
        assert_true(step.waited);
        assert_int_equal(step_with(&schedule, 0).punctuality.lateness,
                         over ? 0 : 249 * MILLISECOND);
        arena_free(&arena);
    }
}

// Three processes in virtual time, any of which may stall. Replies reach the schedule only while
// the coordinator runs, stamped with their injected latency.
typedef struct {
    DelayRule rule;
    int64_t first, delivered, used_up_to;
    Nanoseconds latency, jitter, busy_until;
    Nanoseconds answered[REQUESTS], arrived[REQUESTS]; // at request - first
} Remote;

typedef struct {
    uint64_t seed;
    Schedule schedule;
    Remote remotes[REMOTES];
    Nanoseconds tick, now, origin;
    bool follows_clock;
} World;

static Nanoseconds maybe_stall(World *world) {
    int64_t roll = draw_integer(&world->seed, 0, 199);
    return roll > 3 ? 0 : draw_integer(&world->seed, 1, roll ? 30 : 400) * MILLISECOND;
}

static void send(World *world, Remote *remote, int64_t k) {
    remote->busy_until = max_i64(remote->busy_until, world->now) + maybe_stall(world) +
                         draw_integer(&world->seed, 0, 100 * MICROSECOND);
    remote->answered[k - remote->first] = remote->busy_until;
}

// Returns when the next reply is due on the socket.
static Nanoseconds deliver(World *world, size_t i) {
    Remote *remote = &world->remotes[i];
    for (; remote->delivered + remote->first <= world->schedule.n; remote->delivered++) {
        int64_t at = remote->delivered;
        if (remote->answered[at] > world->now)
            return remote->answered[at];
        Nanoseconds added = remote->latency + draw_integer(&world->seed, 0, remote->jitter);
        remote->arrived[at] = max_i64(world->now + added, at ? remote->arrived[at - 1] : 0);
        assert_int_equal(*schedule_answer(&world->schedule, i, &world->now, &added),
                         remote->arrived[at]);
    }
    return NEVER;
}

static bool has_arrived(const Remote *remote, int64_t k, Nanoseconds before) {
    return k < remote->first ||
           (k - remote->first < remote->delivered && remote->arrived[k - remote->first] < before);
}

// The rule as it is written, by search over all requests.
static void check_pick(World *world, Remote *remote, Pick pick, int64_t n, int64_t drawn) {
    int64_t lo = remote->rule.kind == DELAY_DRAWN ? drawn : remote->rule.lo;
    int64_t hi = remote->rule.kind == DELAY_DRAWN ? drawn : remote->rule.hi;
    int64_t newest = remote->first - 1;
    for (int64_t k = remote->first; k <= n - lo; k++) {
        assert_true(k > n - hi || has_arrived(remote, k, world->now + 1));
        if (k <= n - hi || has_arrived(remote, k, world->origin + (n + 1) * world->tick))
            newest = k;
    }
    assert_int_equal(pick.count,
                     remote->rule.use_each ? newest - remote->used_up_to : newest >= remote->first);
    if (pick.count)
        assert_int_equal(n - pick.delay, newest);
    remote->used_up_to = newest;
}

static void step_and_check(World *world) {
    Schedule *schedule = &world->schedule;
    int64_t n = schedule->n, drawn[REMOTES];
    Nanoseconds due = world->origin + (n + 1) * world->tick;
    for (size_t i = 0; i < REMOTES; i++) {
        const DelayRule *rule = &world->remotes[i].rule;
        drawn[i] =
            rule->kind == DELAY_DRAWN ? draw_integer(&world->seed, rule->lo, rule->hi) : rule->hi;
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the schedule is open by now
        schedule->feeds[i].awaited[0] = pick_one(drawn[i]);
    }
    for (;;) {
        Nanoseconds next = min_i64(deliver(world, 0), deliver(world, 1));
        Nanoseconds ready = ready_at(schedule);
        bool may_go = world->now >= due;
        for (size_t i = 0; i < REMOTES; i++)
            may_go &= has_arrived(&world->remotes[i], n - drawn[i], world->now + 1);
        assert_int_equal(ready <= world->now, may_go);
        if (may_go)
            break;
        assert_true(min_i64(next, ready) != NEVER); // no deadlock
        world->now = min_i64(next, ready) + maybe_stall(world);
    }
    for (size_t i = 0; world->follows_clock && i < REMOTES; i++) {
        const Remote *remote = &world->remotes[i];
        int64_t k = n - drawn[i];
        if (k < 0 && k >= remote->first && remote->arrived[k - remote->first] > due) {
            world->origin += remote->arrived[k - remote->first] - due;
            due = remote->arrived[k - remote->first];
        }
    }
    Step step = step_at(schedule, world->now);
    Punctuality timing = step.punctuality;
    assert_int_equal(timing.lateness, world->tick ? world->now - due : 0);
    assert_int_equal(timing.resets_clock, timing.lateness > 250 * MILLISECOND);
    world->origin += timing.resets_clock ? timing.lateness : 0;
    for (size_t i = 0; i < REMOTES; i++) {
        check_pick(world, &world->remotes[i], step.picks[i], n, drawn[i]);
        send(world, &world->remotes[i], n + 1);
    }
}

static DelayRule draw_rule(World *world) {
    int64_t lo = draw_integer(&world->seed, 0, 1) * draw_integer(&world->seed, 0, MAX_DELAY / 2);
    int64_t hi = draw_integer(&world->seed, lo, MAX_DELAY), kind = draw_integer(&world->seed, 0, 3);
    if (kind == 0)
        return (DelayRule){.kind = DELAY_DRAWN, .lo = lo, .hi = hi};
    return (DelayRule){DELAY_BOUNDED, kind == 1 || !world->tick ? hi : lo, hi,
                       .use_each = draw_integer(&world->seed, 0, 1)};
}

TEST(the_rule_holds_through_stalls_of_each_process) {
    static World world;
    for (uint64_t seed = 1; seed <= 300; seed++) {
        Arena arena = {0};
        world = (World){.seed = seed, .tick = seed % 4 ? MILLISECOND : 0};
        EvaluatorPlan plans[REMOTES] = {{.model.count = 1}, {.model.count = 1}};
        Scenario scenario = {.tick = world.tick, .evaluator_count = REMOTES, .evaluators = plans};
        for (size_t i = 0; i < REMOTES; i++) {
            Remote *remote = &world.remotes[i];
            remote->rule = plans[i].delay = draw_rule(&world);
            remote->first = remote->rule.kind == DELAY_DRAWN ? -remote->rule.hi : -remote->rule.lo;
            remote->used_up_to = remote->first - 1;
            remote->latency = draw_integer(&world.seed, 0, remote->rule.hi) * MILLISECOND;
            remote->jitter = draw_integer(&world.seed, 0, 1) * 5 * MILLISECOND;
            for (int64_t k = remote->first; k <= 0; k++)
                send(&world, remote, k);
        }
        world.follows_clock = scenario_follows_clock(&scenario);
        world.schedule = schedule_open(&arena, &scenario, 1);
        while (world.schedule.n < STEPS)
            step_and_check(&world);
        arena_free(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_round_trip_gives_its_floor_in_ticks),
        cmocka_unit_test(
            a_round_trip_within_the_bounds_settles_at_its_floor_whatever_the_first_wait),
        cmocka_unit_test(only_lateness_over_250_ms_resets_the_clock),
        cmocka_unit_test(the_rule_holds_through_stalls_of_each_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
