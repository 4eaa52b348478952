#include "stability/verdict.h"

#include "judges.h"
#include "scenarios.h"

#include <stdlib.h>

enum { COPIES = 20, STEPS = 60 };

static Arena arena;

// Copy i replies at once, except at every (2 + i % 3)-th step.
static bool replies(size_t copy, int64_t n) {
    return n % (2 + (int64_t)copy % 3) != 0;
}

static Delays delays_from(const Scenario *scenario, Pick (*pick_of)(size_t copy, int64_t n)) {
    PickSeries *series = arena_new(&arena, PickSeries, scenario->evaluator_count);
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        PickLog log = {0};
        for (int64_t n = 0; n < STEPS; n++)
            pick_log_add(&log, n, pick_of(i, n));
        series[i] = (PickSeries){log.changes, log.count};
        arena_defer(&arena, free, log.changes);
    }
    return delays_occurred(&arena, scenario, series, 0, STEPS);
}

static Pick now_or_never(size_t copy, int64_t n) {
    return (Pick){0, replies(copy, n), NULL};
}

static Pick always_three(size_t copy, int64_t n) {
    (void)copy, (void)n;
    return pick_one(3);
}

static Pick by_turns(size_t copy, int64_t n) {
    return pick_one((int64_t)copy % 4 + (n + (int64_t)copy) % 3);
}

static Judge judge_after(const char *keys, Pick (*pick_of)(size_t, int64_t)) {
    Judge judge = judge_of(&arena, arena_print(&arena, "'tick': '1ms', %s", keys));
    return judge_under(&arena, &judge, delays_from(judge.scenario, pick_of));
}

static Rates rates_of(Judge judge) {
    return rates_find(&arena, judge_linearise(&judge, 0), &judge.delays, VERDICT_EFFORT);
}

TEST(each_copy_keeps_the_picks_that_it_had) {
    double growth = 0, mean_square = 0;
    for (int64_t n = 0; n < STEPS; n++) {
        double count = 0;
        for (size_t copy = 0; copy < COPIES; copy++)
            count += replies(copy, n);
        growth += log(1 - 0.02 * count) / STEPS;
        mean_square += log(pow(1 - 0.02 * count, 2) + count * pow(0.02 * 2, 2)) / 2 / STEPS;
    }
    Rates rates = rates_of(judge_after(DECAY "'alpha': 0.01, 'cloud': {'count': 20, 'delay': [0, "
                                             "9], 'weight': '2', 'noise': {'relative': 2}}",
                                       now_or_never));
    assert_near(rates.growth.value, growth, 1e-8);
    assert_near(rates.mean_square.value, mean_square, rates.mean_square.error);
    assert_near(rates.mean_square.error, 0, (mean_square - growth) / 2);
}

TEST(copies_that_all_kept_one_delay_have_a_fixed_one) {
    Judge judge = judge_after(
        DECAY "'alpha': 0.01, 'cloud': {'count': 20, 'delay': [0, 9], 'weight': '1/(1 + delay)'}",
        always_three);
    assert_true(delays_are_fixed(&judge.delays));
    double z = exp(rates_of(judge).growth.value);
    assert_near(pow(z, 4) - pow(z, 3) + 0.05, 0, 1e-12);
}

TEST(the_weights_that_occurred_move_the_equilibrium) {
    Judge judge = judge_after(DECAY "'alpha': 0.01, 'mobile': {'count': 4, 'b': 1, 'delay': [0, "
                                    "9], 'weight': '1 + delay'}, 'cloud': {}",
                              by_turns);
    double share = 2 + 3 + 4 + 5;
    assert_near(judge.equilibria->points.items[0][0], share / (share + 1), 1e-12);
}

#define WINE                                                                                       \
    "'problem': {'type': 'regression', 'data': 'builtin:wine', 'target': 'proline', 'features': "  \
    "['alcohol']}, 'alpha': 0.05, 'momentum': 0.2, "

// Against the same loop, in which each copy is an evaluator of its own.
TEST(copies_with_their_own_rows_meet_their_own_picks) {
    const char *keys = "'delay': [0, 9], 'batch': 'all', 'weight': '1/(1 + delay)'", *named = "";
    Judge group = judge_after(
        arena_print(&arena, WINE "'cloud': {'count': 12, 'split': 'by_label', %s}", keys),
        by_turns);
    for (int copy = 0; copy < 12; copy++)
        named = arena_print(&arena, "%s%s'c%d': {%s}", named, copy ? ", " : "", copy, keys);
    Scenario *apart = arena_copy(
        &arena,
        scenario_of(&arena, arena_print(&arena, WINE "'tick': '1ms', 'evaluators': {%s}", named)),
        sizeof *apart);
    EvaluatorPlan *plans = scenario_edit(&arena, apart);
    for (size_t copy = 0; copy < 12; copy++)
        plans[copy].model.share = group.scenario->evaluators[copy].model.share;
    Equilibria equilibria = equilibria_find(&arena, apart);
    Judge each =
        judge_open(&arena, apart, &equilibria, delays_from(apart, by_turns), VERDICT_EFFORT);
    assert_near(group.equilibria->points.items[0][0], each.equilibria->points.items[0][0], 1e-7);
    assert_near(rates_of(group).growth.value, rates_of(each).growth.value, 1e-7);
    assert_true(rates_of(group).growth.value < -0.01);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_copy_keeps_the_picks_that_it_had),
        cmocka_unit_test(copies_that_all_kept_one_delay_have_a_fixed_one),
        cmocka_unit_test(the_weights_that_occurred_move_the_equilibrium),
        cmocka_unit_test(copies_with_their_own_rows_meet_their_own_picks),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
}
