#include "stability/lyapunov_exponent.h"

#include "judges.h"
#include "scenarios.h"

static Arena arena;

static Exponent exponent_of(const char *keys, bool is_mean_square, double effort) {
    Judge judge = judge_of(&arena, keys);
    const Linearisation *linearisation = judge_linearise(&judge, 0);
    TangentLoop loop = tangent_loop_of(
        linearisation, is_mean_square && linearisation->has_multiplying_noise ? TANGENT_MULTIPLYING
                                                                              : TANGENT_QUIET);
    return lyapunov_exponent(&loop, &judge.delays,
                             (ExponentOptions){is_mean_square, effort, -INFINITY, false},
                             &(Effort){effort});
}

// The error must cover the truth, and be small enough to say something.
#define assert_covers(exponent, truth, largest_error)                                              \
    do {                                                                                           \
        Exponent found = (exponent);                                                               \
        assert_near(found.error, 0, largest_error);                                                \
        assert_near(found.rate, truth, found.error);                                               \
    } while (0)

TEST(a_turning_error_has_the_modulus_of_its_roots) {
    // z^2 - z + alpha has two roots of modulus sqrt(alpha).
    assert_covers(exponent_of(DECAY "'alpha': 0.7, 'cloud': {'delay': 1}", false, 1e8),
                  log(0.7) / 2, 1e-7);
    assert_covers(exponent_of(DECAY "'alpha': 1.001, 'cloud': {'delay': 1}", false, 1e8),
                  log(1.001) / 2, 1e-7);
}

TEST(a_transient_is_not_taken_for_the_rate) {
    // The error rises for hundreds of steps before it falls.
    assert_covers(exponent_of("'problem': {'type': 'linear', 'A': [[-0.01, 1e6], [0, -0.02]]}, "
                              "'alpha': 0.1, 'cloud': {}",
                              false, 1e8),
                  log(0.999), 1e-7);
}

TEST(a_cycle_counts_in_whole_periods) {
    assert_covers(
        exponent_of(DECAY "'alpha': 0.6, 'cloud': {'delay': {'cycle': [0, null, 0]}}", false, 1e8),
        2 * log(0.4) / 3, 1e-8);
}

TEST(growth_past_the_range_of_a_double_is_followed) {
    assert_covers(exponent_of(DECAY "'alpha': 1e9, 'cloud': {}", false, 1e8), log(1e9 - 1), 1e-7);
}

TEST(cloning_finds_the_bursts_that_a_typical_path_outlasts) {
    assert_covers(exponent_of(BURSTS, false, 1e8), 0.8 * log(0.5) + 0.2 * log(3), 0.01);
    assert_covers(exponent_of(BURSTS, true, 3e8), log(2) / 2, 0.3);
}

TEST(relative_noise_counts_only_in_the_mean_square) {
    const char *keys = DECAY "'alpha': 0.2, 'cloud': {'noise': {'relative': 2}}";
    assert_covers(exponent_of(keys, false, 1e8), log(0.8), 1e-8);
    assert_covers(exponent_of(keys, true, 3e8), log(0.8 * 0.8 + 0.4 * 0.4) / 2, 0.03);
}

TEST(too_little_effort_gives_no_rate) {
    assert_true(isnan(exponent_of(BURSTS, true, 100).rate));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_turning_error_has_the_modulus_of_its_roots),
        cmocka_unit_test(a_transient_is_not_taken_for_the_rate),
        cmocka_unit_test(a_cycle_counts_in_whole_periods),
        cmocka_unit_test(growth_past_the_range_of_a_double_is_followed),
        cmocka_unit_test(cloning_finds_the_bursts_that_a_typical_path_outlasts),
        cmocka_unit_test(relative_noise_counts_only_in_the_mean_square),
        cmocka_unit_test(too_little_effort_gives_no_rate),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
}
