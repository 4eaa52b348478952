#include "check.h"
#include "netem/words.h"

static void assert_plan(EvaluatorPlan plan, const char *expected) {
    Arena arena = {0};
    assert_string_equal(words_for_netem(&arena, &plan), expected);
    arena_free(&arena);
}

static void assert_words(Latency latency, const char *expected) {
    assert_plan((EvaluatorPlan){.latency = latency, .delay.is_datagram = true}, expected);
}

TEST(no_latency_is_a_queue_that_drops_nothing) {
    assert_words((Latency){0}, "limit 1000000 delay 0ms");
}

TEST(every_part_of_the_model_reaches_tc) {
    assert_words((Latency){.delay = 100 * MILLISECOND,
                           .jitter = 2500 * MICROSECOND,
                           .correlation = 0.25,
                           .distribution = JITTER_PARETO_NORMAL,
                           .packet_words = "LOSS 1% limit 5"},
                 "limit 1000000 delay 100ms 2500us 25% distribution paretonormal loss 1% limit 5");
}

// tc has no table for "uniform", and refuses a distribution with no jitter.
TEST(what_tc_would_refuse_is_left_out) {
    assert_words((Latency){.delay = SECOND, .jitter = MILLISECOND}, "limit 1000000 delay 1s 1ms");
    assert_words((Latency){.delay = 1600, .correlation = 0.5, .distribution = JITTER_NORMAL},
                 "limit 1000000 delay 2us");
    assert_words((Latency){.jitter = MILLISECOND, .distribution = JITTER_NORMAL},
                 "limit 1000000 delay 1us 1ms distribution normal");
}

TEST(tcp_stays_in_order_unless_told_otherwise) {
    EvaluatorPlan plan = {.latency = {.delay = SECOND, .jitter = MILLISECOND}};
    assert_plan(plan, "limit 1000000 rate 1tbit delay 1s 1ms");
    plan.latency.packet_words = "REORDER 5%";
    assert_plan(plan, "limit 1000000 delay 1s 1ms reorder 5%");
    plan.latency = (Latency){.rate = 2e6};
    assert_plan(plan, "limit 1000000 delay 0ms rate 2000000bit");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_latency_is_a_queue_that_drops_nothing),
        cmocka_unit_test(every_part_of_the_model_reaches_tc),
        cmocka_unit_test(what_tc_would_refuse_is_left_out),
        cmocka_unit_test(tcp_stays_in_order_unless_told_otherwise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
