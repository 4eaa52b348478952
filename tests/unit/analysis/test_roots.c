#include "analysis/contour.h"
#include "analysis/roots.h"
#include "check.h"
#include "examples.h"

#include <pthread.h>

static Rightmost rightmost_of(LinearLoop loop, bool discrete) {
    Arena arena = {0};
    Equation equation = equation_make(&arena, &loop);
    equation.discrete = discrete;
    Rightmost rightmost = roots_rightmost(&equation, NAN, AMPLE_EFFORT);
    arena_free(&arena);
    return rightmost;
}

static void assert_radius(LinearLoop loop, double expected, double tolerance) {
    Rightmost rightmost = rightmost_of(loop, true);
    assert_true(rightmost.accurate);
    assert_near(exp(creal(rightmost.root)), expected, tolerance);
    assert_int_equal(rightmost.side, expected < 1 ? SIDE_STABLE : SIDE_UNSTABLE);
}

static void assert_dde_root(LinearLoop loop, double real, double imaginary) {
    Rightmost rightmost = rightmost_of(loop, false);
    assert_true(rightmost.accurate);
    assert_near(creal(rightmost.root) / loop.alpha, real, 1e-10);
    assert_near(cimag(rightmost.root) / loop.alpha, imaginary, 1e-10);
}

TEST(example1_has_the_companion_matrix_radii) {
    assert_radius(example1(0.1, 0), 0.75, 1e-10);
    assert_radius(example1(0.1, 2), 0.7718445063, 1e-10);
    assert_radius(example1(0.1, 4), 0.9493844416, 1e-10);
    assert_radius(example1(0.1, 5), 0.9833354429, 1e-10);
    assert_radius(example1(0.1, 6), 1.0040027869, 1e-10);
    assert_radius(example1(0.01, 62), 0.9999400130, 1e-10);
    assert_radius(example1(0.01, 63), 1.0001188615, 1e-10);
    assert_int_equal(rightmost_of(example1(0.1, 6), false).side, SIDE_STABLE);
}

TEST(example3_has_the_companion_matrix_radii) {
    assert_radius(example3(0.05, 30), 0.986394990, 1e-9);
    assert_radius(example3(0.05, 100), 1.003056257, 1e-9);
    assert_radius(example3(0.05, 160), 0.998282531, 1e-9);
}

TEST(example3_is_stable_again_past_max_alpha) {
    for (int thousandths = 21; thousandths < 60; thousandths++)
        assert_int_equal(rightmost_of(example3(thousandths / 1000.0, 160), true).side,
                         thousandths >= 45 && thousandths <= 53 ? SIDE_STABLE : SIDE_UNSTABLE);
}

TEST(dde_roots_match_collocation_and_lambert_w) {
    assert_dde_root(example3(0.05, 100), 0.0456935274, 0.9884124230);
    assert_dde_root(example3(0.05, 160), -0.0371923083, 0.7745265833);
    assert_dde_root(loop_of(1, NULL, (double[]){-1}, 0.01, 100), -0.3181315052, 1.3372357014);
}

TEST(a_double_root_is_found) {
    // z^d·(z − 1) + a has one at z = d/(d + 1) when a = z^d/(d + 1).
    for (int delay = 1; delay < 40; delay++) {
        double root = delay / (delay + 1.0);
        assert_radius(example1(pow(root, delay) / (delay + 1) / 2.5, delay), root, 1e-7);
    }
}

TEST(repeated_and_defective_components_share_the_scalar_root) {
    assert_radius(loop_of(2, NULL, (double[]){-2.5, 0, 0, -2.5}, 0.1, 5), 0.9833354429, 1e-10);
    assert_radius(loop_of(2, NULL, (double[]){-2.5, 1e6, 0, -2.5}, 0.1, 5), 0.9833354429, 1e-10);
    assert_radius(loop_of(2, NULL, (double[]){-1.5, 1, -1, -3.5}, 0.1, 5), 0.9833354429, 1e-7);
}

TEST(units_do_not_matter) {
    double mobile[] = {-0.075, -1e9, 1e-9, -0.075}, cloud[] = {0, 0, -0.3e-9, 0.0225};
    assert_radius(loop_of(2, mobile, cloud, 0.05, 160), 0.998282531, 1e-9);
    assert_radius(loop_of(1, NULL, (double[]){-2.5e12}, 1e-13, 5), 0.9833354429, 1e-10);
}

TEST(a_delayed_term_that_only_feeds_forward_moves_no_root) {
    double held[] = {-1, 0, 0, -2}, varied[] = {0, 5, 0, 0};
    assert_radius(loop_of(2, held, varied, 0.1, 100000), 0.9, 1e-14);
}

TEST(a_root_on_the_axis_gives_no_verdict) {
    assert_int_equal(rightmost_of(loop_of(1, NULL, (double[]){0}, 0.1, 5), true).side,
                     SIDE_UNKNOWN);
    assert_int_equal(rightmost_of(loop_of(2, NULL, (double[]){-1, 1, 1, -1}, 0.1, 3), true).side,
                     SIDE_UNKNOWN);
    // z² − z + 1
    Rightmost rightmost = rightmost_of(loop_of(1, NULL, (double[]){-1}, 1, 1), true);
    assert_int_equal(rightmost.side, SIDE_UNKNOWN);
    assert_near(cimag(rightmost.root), M_PI / 3, 1e-12);
}

TEST(a_loop_that_ends_in_one_step_has_radius_zero) {
    assert_radius(example1(0.4, 0), 0, 0);
}

TEST(a_million_steps_of_delay_are_near_the_dde) {
    Rightmost rightmost = rightmost_of(loop_of(1, NULL, (double[]){-1}, 1e-6, 1000000), true);
    assert_true(rightmost.accurate);
    assert_near(creal(rightmost.root) / 1e-6, -0.3181315052, 1e-5);
}

// Long delays line hundreds of roots up at nearly the same real part.
TEST(the_rightmost_of_a_long_chain_is_found) {
    double held[] = {0, -2, 2, -2}, varied[] = {0, 1, 1, -2};
    assert_true(rightmost_of(loop_of(2, held, varied, 1, 92), false).accurate);
    // The chain tends to growth · delay = log max |ν(ω)|, where ν is the delayed term over the
    // rest.
    double largest = 0;
    for (int k = 0; k < 20000; k++) {
        Complex lambda = I * k * 1e-4 + 0.075;
        largest = fmax(largest, cabs(0.3 * (0.075 * lambda + 1) / (lambda * lambda + 1)));
    }
    Rightmost rightmost = rightmost_of(example3(0.05, 1000000), false);
    assert_true(rightmost.accurate);
    assert_near(creal(rightmost.root) * 1e6, log(largest), 1e-3);
}

TEST(too_little_effort_is_inaccurate) {
    Arena arena = {0};
    LinearLoop loop = example3(0.05, 160);
    Equation equation = equation_make(&arena, &loop);
    Rightmost rightmost = roots_rightmost(&equation, NAN, &(Effort){500});
    assert_false(rightmost.accurate);
    assert_int_equal(rightmost.side, SIDE_UNKNOWN);
    arena_free(&arena);
}

// x' = −x(t − τ) gains two unstable roots at each τ = π/2 + 2πk.
TEST(the_count_misses_no_root) {
    Arena arena = {0};
    for (int64_t tau = 1; tau < 3000; tau *= 3) {
        LinearLoop loop = loop_of(1, NULL, (double[]){-1}, 1, tau);
        Equation equation = equation_of_dde(equation_make(&arena, &loop));
        assert_int_equal(contour_count_unstable(&equation, AMPLE_EFFORT),
                         2 * (int64_t)ceil(((double)tau - M_PI / 2) / (2 * M_PI)));
    }
    arena_free(&arena);
}

TEST(the_locus_holds_the_branches_of_lambert_w) {
    Arena arena = {0};
    LinearLoop loop = loop_of(1, NULL, (double[]){-1}, 1, 1);
    Equation equation = equation_of_dde(equation_make(&arena, &loop));
    Complex roots[8];
    assert_int_equal(roots_follow(&equation, -2.2, roots, 0, 8, AMPLE_EFFORT), 2);
    assert_near(cabs(roots[0] - CMPLX(-0.3181315052, 1.3372357014)), 0, 1e-9);
    assert_near(cabs(roots[1] - CMPLX(-2.0622777296, 7.5886311785)), 0, 1e-9);
    arena_free(&arena);
}

static void *solve_random_system(void *growth) {
    enum { SIZE = 12 };
    double held[SIZE * SIZE], varied[SIZE * SIZE];
    uint64_t seed = 5;
    for (int k = 0; k < SIZE * SIZE; k++) {
        held[k] = draw_real(&seed, -0.3, 0.3) - (k % (SIZE + 1) == 0);
        varied[k] = draw_real(&seed, -0.3, 0.3);
    }
    *(double *)growth = creal(rightmost_of(loop_of(SIZE, held, varied, 0.1, 40), true).root);
    return NULL;
}

TEST(threads_get_the_same_bits) {
    double alone, together[4];
    pthread_t threads[4];
    solve_random_system(&alone);
    for (int i = 0; i < 4; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, solve_random_system, &together[i]), 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < 4; i++)
        assert_near(together[i], alone, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(example1_has_the_companion_matrix_radii),
        cmocka_unit_test(example3_has_the_companion_matrix_radii),
        cmocka_unit_test(example3_is_stable_again_past_max_alpha),
        cmocka_unit_test(dde_roots_match_collocation_and_lambert_w),
        cmocka_unit_test(a_double_root_is_found),
        cmocka_unit_test(repeated_and_defective_components_share_the_scalar_root),
        cmocka_unit_test(units_do_not_matter),
        cmocka_unit_test(a_delayed_term_that_only_feeds_forward_moves_no_root),
        cmocka_unit_test(a_root_on_the_axis_gives_no_verdict),
        cmocka_unit_test(a_loop_that_ends_in_one_step_has_radius_zero),
        cmocka_unit_test(a_million_steps_of_delay_are_near_the_dde),
        cmocka_unit_test(the_rightmost_of_a_long_chain_is_found),
        cmocka_unit_test(too_little_effort_is_inaccurate),
        cmocka_unit_test(the_count_misses_no_root),
        cmocka_unit_test(the_locus_holds_the_branches_of_lambert_w),
        cmocka_unit_test(threads_get_the_same_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
