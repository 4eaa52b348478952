#include "analysis/max_alpha.h"
#include "analysis/roots.h"
#include "analysis/windows.h"
#include "check.h"
#include "examples.h"

// `ends` holds each window's two ends: whole delays for the iteration, τ for the DDE.
static void check_windows(LinearLoop loop, bool discrete, const double *ends, int count,
                          double tolerance) {
    Arena arena = {0};
    Equation equation = equation_make(&arena, &loop);
    equation.discrete = discrete;
    Windows windows = windows_find(&arena, &equation, INFINITY, AMPLE_EFFORT);
    assert_true(windows.accurate);
    assert_true(windows.complete);
    assert_int_equal(windows.count, count);
    double unit = discrete ? 1 : loop.alpha;
    for (int i = 0; i < count; i++) {
        assert_near(windows.windows[i].from * unit, ends[2 * i], tolerance);
        if (windows.windows[i].to != ends[2 * i + 1])
            assert_near(windows.windows[i].to * unit, ends[2 * i + 1], tolerance);
    }
    arena_free(&arena);
}

#define ENDS(...) (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double) / 2
#define assert_delays(loop, ...) check_windows(loop, true, ENDS(__VA_ARGS__), 0)
#define assert_dde_windows(loop, tolerance, ...)                                                   \
    check_windows(loop, false, ENDS(__VA_ARGS__), tolerance)

static MaxAlpha max_alpha_of(LinearLoop loop, bool discrete) {
    Arena arena = {0};
    Equation equation = equation_make(&arena, &loop);
    equation.discrete = discrete;
    MaxAlpha result = max_alpha_find(&equation, AMPLE_EFFORT);
    arena_free(&arena);
    return result;
}

TEST(example3_has_its_stable_delays) {
    assert_delays(example3(0.1, 0), 0, 28, 73, 83);
    assert_delays(example3(0.05, 0), 0, 62, 143, 173);
    assert_delays(example3(0.01, 0), 0, 334, 695, 893, 1432, 1451);
    assert_delays(example3(0.001, 0), 0, 3395, 6911, 8997, 14257, 14598);
    LinearLoop late_mobile = example3(0.05, 0);
    late_mobile.terms[HELD].delay = 1;
    assert_delays(late_mobile, 0, 54, 150, 164);
}

TEST(example3_has_three_dde_windows_and_two_frequencies) {
    LinearLoop loop = example3(0.05, 160);
    assert_dde_windows(loop, 1e-9, 0, 3.4014487587, 6.9063175540, 9.0048675217, 14.2506089375,
                       14.6082862847);
    Arena arena = {0};
    Equation equation = equation_of_dde(equation_make(&arena, &loop));
    Windows windows = windows_find(&arena, &equation, INFINITY, AMPLE_EFFORT);
    assert_int_equal(windows.crossing_count, 2);
    assert_near(windows.crossings[0].omega / 0.05, 0.855520, 1e-6);
    assert_int_equal(windows.crossings[0].change, -2);
    assert_near(windows.crossings[1].omega / 0.05, 1.121313, 1e-6);
    assert_int_equal(windows.crossings[1].change, 2);
    arena_free(&arena);
}

TEST(example1_follows_its_closed_forms) {
    for (int64_t delay = 0; delay < 100000; delay = 3 * delay + 1) {
        double limit = 2 * sin(M_PI / (4 * (double)delay + 2)) / 2.5;
        assert_near(max_alpha_of(example1(0.1, delay), true).value / limit, 1, 1e-10);
        assert_delays(example1(limit * (1 - 1e-8), 0), 0, (double)delay);
    }
    assert_dde_windows(example1(0.1, 0), 1e-12, 0, M_PI / 5);
    assert_near(max_alpha_of(example1(0.1, 7), false).value, M_PI / 35, 1e-12);
    assert_int_equal(max_alpha_of(example1(0.1, 0), false).outcome, MAX_ALPHA_UNLIMITED);
}

TEST(a_delay_exactly_on_the_boundary_is_not_stable) {
    assert_delays(example1(0.4, 0), 0, 0);
}

TEST(example2_has_its_step_limits) {
    const double cases[][4] = {{1, 1, 1.5707963268, 1},
                               {1, 2, 1.2091995762, 0.8284271247},
                               {1, 10, 1.0137249857, 0.6821627548},
                               {5, 20, 0.2137918664, 0.1958055772}};
    for (int i = 0; i < 4; i++) {
        LinearLoop loop = example2((int64_t)cases[i][0], (int64_t)cases[i][1]);
        assert_near(max_alpha_of(loop, false).value, cases[i][2], 1e-10);
        assert_near(max_alpha_of(loop, true).value, cases[i][3], 1e-10);
    }
}

TEST(max_alpha_ends_the_first_interval) {
    assert_near(max_alpha_of(example3(0.05, 160), true).value, 0.0205333566, 1e-10);
    assert_near(max_alpha_of(example3(0.05, 160), false).value, 3.4014487587 / 160, 1e-11);
}

TEST(published_equations_have_their_windows) {
    assert_dde_windows(loop_of(1, (double[]){-2}, (double[]){-5}, 0.01, 0), 1e-6, 0, 0.432576);
    double held[] = {-2, 0, 0, -0.9}, varied[] = {-1, 0, -1, -1};
    assert_dde_windows(loop_of(2, held, varied, 0.01, 0), 1e-9, 0, 6.1725813712);
    double olgac_held[] = {-1, 13.5, -1, -3, -1, -2, -2, -1, -4};
    double olgac_varied[] = {-5.9, 7.1, -70.3, 2, -1, 5, 2, 0, 6};
    assert_dde_windows(loop_of(3, olgac_held, olgac_varied, 0.001, 0), 1e-9, 0, 0.1623456396,
                       0.1859056996, 0.2219847248);
}

// The delay margin is the least (arg λ − π/2) / |λ| over A's eigenvalues, here −1 ± 2i and −3.
TEST(lemma1_is_one_case) {
    double matrix[] = {-1, 2, 7, -2, -1, 5, 0, 0, -3};
    assert_dde_windows(loop_of(3, NULL, matrix, 0.01, 0), 1e-12, 0, atan2(1, 2) / sqrt(5));
}

TEST(some_loops_are_stable_at_every_delay_and_some_at_none) {
    assert_delays(loop_of(1, (double[]){-2}, (double[]){1}, 0.1, 9), 0, INFINITY);
    assert_delays(loop_of(1, (double[]){-2}, NULL, 0.1, 9), 0, INFINITY);
    assert_delays(example2(0, 5), 0, INFINITY);
    assert_dde_windows(example2(0, 5), 0, 0, INFINITY);
    LinearLoop growing = loop_of(1, (double[]){2}, (double[]){-1}, 0.1, 9);
    LinearLoop singular = loop_of(1, (double[]){-1}, (double[]){1}, 0.1, 9);
    for (int discrete = 0; discrete < 2; discrete++) {
        check_windows(growing, discrete, NULL, 0, 0);
        check_windows(singular, discrete, NULL, 0, 0);
        assert_int_equal(max_alpha_of(growing, discrete).outcome, MAX_ALPHA_NONE);
        assert_int_equal(max_alpha_of(singular, discrete).outcome, MAX_ALPHA_NONE);
    }
}

// x'' − 0.1x' + 2x = x(t − τ) crosses where (2 − ω²)² + 0.01ω² = 1, at ωτ = atan2(0.1ω, 2 − ω²).
TEST(a_delay_can_stabilise_what_is_unstable_without_it) {
    double ends[2];
    for (int i = 0; i < 2; i++) {
        double omega = sqrt((3.99 + (2 * i - 1) * sqrt(3.99 * 3.99 - 12)) / 2);
        ends[i] = atan2(0.1 * omega, 2 - omega * omega) / omega;
    }
    double held[] = {0, 1, -2, 0.1}, varied[] = {0, 0, 1, 0};
    LinearLoop loop = loop_of(2, held, varied, 0.01, 50);
    assert_dde_windows(loop, 1e-10, ends[0], ends[1]);
    assert_near(max_alpha_of(loop, false).value, ends[1] / 50, 1e-12);
}

// x'' + 2x = x(t − τ) starts with roots at ±i. They return at τ = 2πk, and ±i√3 at odd kπ/√3.
TEST(roots_may_start_on_the_axis) {
    double held[] = {0, 1, -2, 0}, varied[] = {0, 0, 1, 0};
    assert_dde_windows(loop_of(2, held, varied, 0.01, 0), 1e-10, 0, M_PI / sqrt(3));
}

// For x'' + x' + x + qx(t − τ) = 0, |1 − ω² + iω| has its least value √3/2 at ω = 1/√2.
TEST(roots_that_only_touch_the_axis_split_a_window) {
    double held[] = {0, 1, -1, -1}, varied[] = {0, 0, -sqrt(3) / 2, 0};
    LinearLoop loop = loop_of(2, held, varied, 1, 0);
    Arena arena = {0};
    Equation equation = equation_of_dde(equation_make(&arena, &loop));
    Windows windows = windows_find(&arena, &equation, 10, AMPLE_EFFORT);
    assert_true(windows.accurate);
    assert_int_equal(windows.crossing_count, 1);
    assert_int_equal(windows.crossings[0].change, 0);
    assert_int_equal(windows.count, 2);
    assert_near(windows.windows[0].to, (M_PI - atan(M_SQRT2)) * M_SQRT2, 1e-5);
    assert_near(windows.windows[1].from, windows.windows[0].to, 0);

    varied[2] *= 1 + 1e-9;
    equation = equation_of_dde(equation_make(&arena, &loop));
    windows = windows_find(&arena, &equation, 10, AMPLE_EFFORT);
    assert_int_equal(windows.crossing_count, 2);
    assert_true(windows.windows[1].from > windows.windows[0].to);
    arena_free(&arena);
}

TEST(the_best_delay_has_the_least_growth) {
    Arena arena = {0};
    LinearLoop loop = example3(0.05, 0);
    Equation equation = equation_make(&arena, &loop);
    Windows windows = windows_find(&arena, &equation, INFINITY, AMPLE_EFFORT);
    int64_t best = windows_best_delay(&equation, &windows, 100, AMPLE_EFFORT);
    assert_in_range(best, 143, 173);
    Equation chosen = equation_at_delay(equation, (double)best);
    double least = creal(roots_rightmost(&chosen, NAN, AMPLE_EFFORT).root);
    for (int delay = 100; delay < 200; delay++) {
        Equation other = equation_at_delay(equation, delay);
        assert_true(creal(roots_rightmost(&other, NAN, AMPLE_EFFORT).root) >= least);
    }
    assert_int_equal(windows_best_delay(&equation, &windows, 174, AMPLE_EFFORT), -1);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(example3_has_its_stable_delays),
        cmocka_unit_test(example3_has_three_dde_windows_and_two_frequencies),
        cmocka_unit_test(example1_follows_its_closed_forms),
        cmocka_unit_test(a_delay_exactly_on_the_boundary_is_not_stable),
        cmocka_unit_test(example2_has_its_step_limits),
        cmocka_unit_test(max_alpha_ends_the_first_interval),
        cmocka_unit_test(published_equations_have_their_windows),
        cmocka_unit_test(lemma1_is_one_case),
        cmocka_unit_test(some_loops_are_stable_at_every_delay_and_some_at_none),
        cmocka_unit_test(a_delay_can_stabilise_what_is_unstable_without_it),
        cmocka_unit_test(roots_may_start_on_the_axis),
        cmocka_unit_test(roots_that_only_touch_the_axis_split_a_window),
        cmocka_unit_test(the_best_delay_has_the_least_growth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
