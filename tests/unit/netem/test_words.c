#include "check.h"
#include "netem/words.h"

static void assert_words(Latency latency, const char *expected) {
    Arena arena = {0};
    assert_string_equal(words_for_netem(&arena, &latency), expected);
    arena_free(&arena);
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
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_latency_is_a_queue_that_drops_nothing),
        cmocka_unit_test(every_part_of_the_model_reaches_tc),
        cmocka_unit_test(what_tc_would_refuse_is_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
