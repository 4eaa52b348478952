#include "analysis/moments.h"
#include "analysis/trajectory.h"
#include "check.h"
#include "examples.h"

static double floor_of(LinearLoop loop) {
    return moments_stationary(&loop, AMPLE_EFFORT).floor.value;
}

static double mean_square_of(LinearLoop loop) {
    return moments_over_run(&loop, NAN, AMPLE_EFFORT).value;
}

TEST(noise_floors_match_a_lyapunov_solve) {
    assert_near(floor_of(example1(0.1, 0)), 0.0114285714, 1e-10);
    assert_near(floor_of(example1(0.1, 2)), 0.0197402597, 1e-10);
    assert_near(floor_of(example1(0.1, 4)), 0.0447731092, 1e-10);
    assert_near(floor_of(example1(0.1, 5)), 0.1045631891, 1e-10);
    assert_near(floor_of(example3(0.05, 30)), 0.07884637018, 1e-10);
    assert_near(floor_of(example3(0.05, 145)), 0.6777800542, 1e-10);
    assert_near(floor_of(example3(0.05, 160)), 0.2247491364, 1e-10);
}

TEST(mean_squares_include_the_transient) {
    assert_near(mean_square_of(example3(0.05, 30)), 0.07884637018, 1e-10);
    assert_near(mean_square_of(example3(0.05, 145)), 4.838874768, 1e-9);
    assert_near(mean_square_of(example3(0.05, 160)), 0.2278117609, 1e-10);
}

TEST(without_noise_the_mean_square_is_the_path) {
    LinearLoop loop = example3(0.05, 160);
    loop.terms[HELD].covariance = loop.terms[VARIED].covariance = NULL;
    loop.steps = 1;
    assert_near(mean_square_of(loop), 9.9625 * 9.9625 + 0.35 * 0.35, 1e-12);
    assert_near(floor_of(loop), 0, 0);
}

TEST(a_settled_run_of_any_length_is_at_the_floor) {
    LinearLoop loop = example3(0.05, 160);
    loop.steps = 1000000000000;
    assert_near(moments_over_run(&loop, -0.0017, AMPLE_EFFORT).value, 0.2247491364, 1e-10);
    assert_int_equal(moments_over_run(&loop, NAN, AMPLE_EFFORT).outcome, MOMENT_TOO_COSTLY);
    loop = example1(0.1, 20);
    loop.steps = 10000;
    assert_int_equal(moments_over_run(&loop, NAN, AMPLE_EFFORT).outcome, MOMENT_DIVERGES);
}

// With θ[n] = 1 + 2ⁿ, the bound is on θ and not on the error, and noise has no part in it.
TEST(the_mean_path_is_held_to_the_callers_bound) {
    LinearLoop loop = loop_of(1, NULL, (double[]){1}, 1, 0);
    loop.terms[VARIED].covariance = (double[]){1e6};
    loop.root = (double[]){1};
    loop.start = (double[]){2};
    loop.steps = 10;
    loop.bound = 1025;
    assert_int_equal(moments_over_run(&loop, NAN, AMPLE_EFFORT).outcome, MOMENT_KNOWN);
    loop.bound = 1024.5;
    assert_int_equal(moments_over_run(&loop, NAN, AMPLE_EFFORT).outcome, MOMENT_PASSES_BOUND);

    loop = example3(0.05, 100); // grows by 1.003 a step from 10, so to about 10⁶
    loop.bound = 1e8;
    assert_int_equal(moments_over_run(&loop, NAN, AMPLE_EFFORT).outcome, MOMENT_KNOWN);
    loop.bound = 1e4;
    assert_int_equal(moments_over_run(&loop, NAN, AMPLE_EFFORT).outcome, MOMENT_PASSES_BOUND);
}

// θ' = aθ + α·z with AR(1) z has the variance α²σ²(1 + aρ) / ((1 − a²)(1 − aρ)).
TEST(correlated_noise_has_the_ar2_variance) {
    for (int i = 0; i < 4; i++) {
        double rho = 0.63 * i - 0.9;
        LinearLoop loop = example1(0.1, 0);
        loop.terms[VARIED].correlation = rho;
        double expected = 0.005 * (1 + 0.75 * rho) / ((1 - 0.75 * 0.75) * (1 - 0.75 * rho));
        assert_near(floor_of(loop), expected, 1e-11);
        assert_near(mean_square_of(loop), expected, 1e-11);
        loop.start_variance = 1;
        assert_int_equal(moments_over_run(&loop, NAN, AMPLE_EFFORT).outcome,
                         MOMENT_NEEDS_COVARIANCE);
    }
}

// v = a²v + α²(σ² + r²(root² + v)), which is finite while a² + α²r² < 1.
TEST(relative_noise_can_destabilise_the_mean_square_alone) {
    LinearLoop loop = example1(0.1, 0);
    loop.root = (double[]){2};
    loop.terms[VARIED].relative_covariance = (double[]){25};
    assert_near(floor_of(loop), 0.01 * (0.5 + 100) / (1 - 0.5625 - 0.25), 1e-10);
    assert_near(mean_square_of(loop), floor_of(loop), 1e-10);
    loop.terms[VARIED].relative_covariance = (double[]){49};
    Stationary stationary = moments_stationary(&loop, AMPLE_EFFORT);
    assert_near(stationary.feedback, 0.49 / (1 - 0.5625), 1e-10);
    assert_int_equal(stationary.floor.outcome, MOMENT_DIVERGES);
    loop.terms[VARIED].correlation = 0.5;
    assert_int_equal(moments_stationary(&loop, AMPLE_EFFORT).floor.outcome, MOMENT_NOT_CLOSED);
}

TEST(copies_add_up_with_their_own_starts_and_biases) {
    enum { COPIES = 7 };
    double start[COPIES], bias[COPIES], root[COPIES], sum = 0, floor = 0;
    uint64_t seed = 3;
    LinearLoop loop = example1(0.1, 4);
    loop.steps = 30;
    for (int k = 0; k < COPIES; k++) {
        start[k] = draw_real(&seed, -3, 3);
        bias[k] = draw_real(&seed, -1, 1);
        root[k] = draw_real(&seed, -1, 1);
    }
    for (int k = COPIES - 1; k >= 0; k--) {
        loop.start = start + k;
        loop.root = root + k;
        loop.terms[VARIED].bias = bias + k;
        sum += mean_square_of(loop);
        floor += 0.0447731092 + bias[k] * bias[k] / 6.25;
    }
    loop.copies = COPIES;
    assert_near(mean_square_of(loop), sum, 1e-12);
    assert_near(floor_of(loop), floor, 1e-9);
}

// With α = 1/(n + 1) and f = −θ, θ[n] is the mean of n draws.
TEST(a_decreasing_step_averages_the_noise) {
    LinearLoop loop = loop_of(1, NULL, (double[]){-1}, 1, 0);
    loop.terms[VARIED].covariance = (double[]){1};
    loop.alpha_offset = loop.alpha_power = 1;
    loop.steps = 4;
    assert_int_equal(moments_over_run(&loop, NAN, AMPLE_EFFORT).outcome, MOMENT_NEEDS_COVARIANCE);
    assert_near(floor_of(loop), 0, 0);

    // Without noise, α = 1/(n + 2) gives θ[n] = θ[0]/(n + 1).
    loop.terms[VARIED].covariance = NULL;
    loop.alpha_offset = 2;
    loop.start = (double[]){1};
    assert_near(mean_square_of(loop), (1.0 / 16 + 1.0 / 25) / 2, 1e-15);
}

TEST(the_dde_trajectory_matches_the_method_of_steps) {
    Arena arena = {0};
    LinearLoop loop = loop_of(1, NULL, (double[]){-1}, 0.25, 4);
    loop.start = (double[]){1};
    loop.steps = 16;
    Trajectory trajectory = {.stride = 4, .width = 1};
    assert_true(trajectory_solve(&arena, &loop, NULL, &trajectory, AMPLE_EFFORT));
    const double expected[] = {1, 0, -1.0 / 2, -1.0 / 6, 5.0 / 24};
    assert_int_equal(trajectory.count, 5);
    for (int k = 0; k < 5; k++)
        assert_near(trajectory.rows[k], expected[k], 1e-13);

    // From the history x = t, x(1) = 1/2.
    const double ramp[] = {-1, -0.75, -0.5, -0.25, 0};
    assert_true(trajectory_solve(&arena, &loop, ramp, &trajectory, AMPLE_EFFORT));
    assert_near(trajectory.rows[1], 0.5, 1e-13);
    arena_free(&arena);
}

TEST(an_undelayed_trajectory_is_the_exponential) {
    Arena arena = {0};
    LinearLoop loop = example3(0.05, 0);
    loop.terms[VARIED].matrix = NULL;
    Trajectory trajectory = {.stride = 200, .width = 2};
    assert_true(trajectory_solve(&arena, &loop, NULL, &trajectory, AMPLE_EFFORT));
    assert_near(trajectory.rows[2], 10 * exp(-0.75) * cos(10), 1e-7);
    assert_near(trajectory.rows[3], 10 * exp(-0.75) * sin(10), 1e-7);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_floors_match_a_lyapunov_solve),
        cmocka_unit_test(mean_squares_include_the_transient),
        cmocka_unit_test(without_noise_the_mean_square_is_the_path),
        cmocka_unit_test(a_settled_run_of_any_length_is_at_the_floor),
        cmocka_unit_test(the_mean_path_is_held_to_the_callers_bound),
        cmocka_unit_test(correlated_noise_has_the_ar2_variance),
        cmocka_unit_test(relative_noise_can_destabilise_the_mean_square_alone),
        cmocka_unit_test(copies_add_up_with_their_own_starts_and_biases),
        cmocka_unit_test(a_decreasing_step_averages_the_noise),
        cmocka_unit_test(the_dde_trajectory_matches_the_method_of_steps),
        cmocka_unit_test(an_undelayed_trajectory_is_the_exponential),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
