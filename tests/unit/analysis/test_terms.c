// Loops of three to six terms, against the companion matrix.
#include "analysis/max_alpha.h"
#include "analysis/moments.h"
#include "analysis/roots.h"
#include "analysis/trajectory.h"
#include "analysis/windows.h"
#include "check.h"
#include "companion.h"
#include "examples.h"

TEST(the_rightmost_root_is_the_largest_eigenvalue) {
    Arena arena = {0};
    uint64_t seed = 1;
    for (int trial = 0; trial < 100; trial++) {
        LinearLoop loop = random_loop(&seed);
        Equation equation = equation_make(&arena, &loop);
        Rightmost rightmost = roots_rightmost(&equation, NAN, AMPLE_EFFORT);
        assert_true(rightmost.accurate);
        assert_near(exp(creal(rightmost.root)), companion_radius(&loop), 1e-9);
    }
    arena_free(&arena);
}

static bool holds(const Windows *windows, double delay) {
    bool found = false;
    for (int i = 0; i < windows->count; i++)
        found |= windows->windows[i].from <= delay && delay <= windows->windows[i].to;
    return found;
}

TEST(any_term_can_be_the_varied_one) {
    Arena arena = {0};
    uint64_t seed = 2;
    int switches = 0;
    for (int trial = 0; trial < 30; trial++) {
        LinearLoop loop = random_loop(&seed);
        Equation equation = equation_make(&arena, &loop);
        equation.varied = trial % loop.term_count;
        Windows windows = windows_find(&arena, &equation, 12, AMPLE_EFFORT);
        assert_true(windows.accurate);
        for (int delay = 0; delay <= 12; delay++) {
            loop.terms[equation.varied].delay = delay;
            assert_int_equal(holds(&windows, delay), companion_radius(&loop) < 1);
        }
        switches += holds(&windows, 0) != holds(&windows, 12);
    }
    assert_true(switches >= 3);
    arena_free(&arena);
}

TEST(the_largest_step_size_has_radius_one) {
    Arena arena = {0};
    uint64_t seed = 3;
    int found = 0;
    for (int trial = 0; trial < 40; trial++) {
        LinearLoop loop = random_loop(&seed);
        Equation equation = equation_make(&arena, &loop);
        MaxAlpha limit = max_alpha_find(&equation, AMPLE_EFFORT);
        if (limit.outcome != MAX_ALPHA_FOUND) {
            assert_int_equal(limit.outcome, MAX_ALPHA_NONE);
            assert_true(companion_radius(&loop) >= 1);
            continue;
        }
        loop.alpha = limit.value;
        assert_near(companion_radius(&loop), 1, 1e-9);
        found++;
    }
    assert_true(found >= 20);
    arena_free(&arena);
}

TEST(mean_squares_and_floors_follow_the_stacked_covariance) {
    uint64_t seed = 4;
    int floors = 0;
    for (int trial = 0; trial < 60; trial++) {
        LinearLoop loop = random_loop(&seed);
        double mean_square = moments_over_run(&loop, NAN, AMPLE_EFFORT).value;
        assert_near(mean_square / companion_mean_square(&loop), 1, 1e-12);
        if (companion_radius(&loop) > 0.95)
            continue;
        loop.steps = 1000;
        double floor = moments_stationary(&loop, AMPLE_EFFORT).floor.value;
        assert_near(floor / companion_mean_square(&loop), 1, 1e-9);
        floors++;
    }
    assert_true(floors >= 5);
}

TEST(each_term_has_relative_noise_at_its_own_delay) {
    uint64_t seed = 5;
    for (int trial = 0; trial < 60; trial++) {
        LinearLoop loop = random_loop(&seed);
        for (int i = trial % 2; i < loop.term_count; i++)
            loop.terms[i].relative_covariance = loop.terms[i].covariance;
        double mean_square = moments_over_run(&loop, NAN, AMPLE_EFFORT).value;
        assert_near(mean_square / companion_mean_square(&loop), 1, 1e-12);
    }
}

// x' = −x(t − 1) − 2x(t − 2) − 4x(t − 3) from x = 1 is 1 − 7t, and then −6 − 7u + 7u²/2 at 1 + u.
TEST(the_dde_trajectory_sums_every_term) {
    Arena arena = {0};
    LinearLoop loop = loop_of(1, NULL, NULL, 0.25, 0);
    loop.term_count = 3;
    loop.terms = (LinearTerm[]){{.matrix = (double[]){-1}, .delay = 4},
                                {.matrix = (double[]){-2}, .delay = 8},
                                {.matrix = (double[]){-4}, .delay = 12}};
    loop.start = (double[]){1};
    loop.steps = 8;
    Trajectory trajectory = {.stride = 4, .width = 1};
    assert_true(trajectory_solve(&arena, &loop, NULL, &trajectory, AMPLE_EFFORT));
    assert_near(trajectory.rows[1], -6, 1e-12);
    assert_near(trajectory.rows[2], -9.5, 1e-12);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rightmost_root_is_the_largest_eigenvalue),
        cmocka_unit_test(any_term_can_be_the_varied_one),
        cmocka_unit_test(the_largest_step_size_has_radius_one),
        cmocka_unit_test(mean_squares_and_floors_follow_the_stacked_covariance),
        cmocka_unit_test(each_term_has_relative_noise_at_its_own_delay),
        cmocka_unit_test(the_dde_trajectory_sums_every_term),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
