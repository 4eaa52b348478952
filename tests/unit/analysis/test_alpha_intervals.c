#include "analysis/alpha_intervals.h"
#include "check.h"
#include "companion.h"
#include "examples.h"

static AlphaIntervals intervals_of(Arena *arena, LinearLoop loop, bool discrete, double up_to) {
    Equation equation = equation_make(arena, &loop);
    equation.discrete = discrete;
    return alpha_intervals_find(arena, &equation, max_alpha_find(&equation, &(Effort){1e10}), up_to,
                                AMPLE_EFFORT);
}

static double radius_at(LinearLoop loop, double alpha) {
    loop.alpha = alpha;
    return companion_radius(&loop);
}

static bool holds(const AlphaIntervals *found, double alpha) {
    bool is_held = false;
    for (int i = 0; i < found->count; i++)
        is_held |= found->intervals[i].from < alpha && alpha < found->intervals[i].to;
    return is_held;
}

// The radius is 1 at each end, and under 1 only inside, at `samples` step sizes from least to most.
static AlphaIntervals check_by_scan(Arena *arena, LinearLoop loop, double least, double most,
                                    int samples) {
    AlphaIntervals found = intervals_of(arena, loop, true, INFINITY);
    assert_true(isinf(found.searched));
    for (int i = 0; i < found.count; i++) {
        if (found.intervals[i].from > 0)
            assert_near(radius_at(loop, found.intervals[i].from), 1, 1e-9);
        assert_near(radius_at(loop, found.intervals[i].to), 1, 1e-9);
    }
    for (int k = 0; k < samples; k++) {
        double alpha = least * pow(most / least, (k + 0.5) / samples);
        assert_int_equal(holds(&found, alpha), radius_at(loop, alpha) < 1);
    }
    return found;
}

TEST(example3_is_stable_again_at_larger_steps) {
    Arena arena = {0};
    AlphaIntervals found = check_by_scan(&arena, example3(0.05, 160), 0.03, 0.03, 1);
    assert_int_equal(found.count, 2);
    assert_near(found.intervals[0].from, 0, 0);
    assert_near(found.intervals[0].to, 0.0205333566, 1e-10);
    assert_near(found.intervals[1].from, 0.0445, 0.0005);
    assert_near(found.intervals[1].to, 0.0535, 0.0005);
    arena_free(&arena);
}

TEST(an_oscillator_needs_a_step_that_is_not_too_small) {
    Arena arena = {0};
    LinearLoop loop = loop_of(2, (double[]){0.1, 1, -1, 0}, (double[]){0, 0, 0.4, 0}, 0.02, 184);
    AlphaIntervals found = check_by_scan(&arena, loop, 0.005, 0.005, 1);
    assert_int_equal(found.count, 1);
    assert_near(found.intervals[0].from, 0.0014, 0.00005);
    assert_near(found.intervals[0].to, 0.0129, 0.00005);
    arena_free(&arena);
}

TEST(random_loops_agree_with_a_scan) {
    Arena arena = {0};
    uint64_t seed = 6;
    for (int trial = 0; trial < 60; trial++)
        check_by_scan(&arena, random_loop(&seed), 0.003, 30, 25);
    arena_free(&arena);
}

// Lightly damped or growing, with a weak delayed term: these are the loops that switch.
TEST(random_oscillators_agree_with_a_scan) {
    Arena arena = {0};
    uint64_t seed = 7;
    int late = 0, several = 0;
    for (int trial = 0; trial < 30; trial++) {
        double held[] = {draw_real(&seed, -0.7, 0.1), 1, -1, 0};
        double varied[] = {0, 0, draw_real(&seed, -0.8, 0.8), 0};
        LinearLoop loop = loop_of(2, held, varied, 0.1, (int64_t)draw_real(&seed, 10, 25));
        AlphaIntervals found = check_by_scan(&arena, loop, 0.01, 1, 20);
        late += found.count > 0 && found.intervals[0].from > 0;
        several += found.count > 1;
    }
    assert_true(late >= 1 && several >= 3);
    arena_free(&arena);
}

// The two terms cancel at some frequencies, and twin components cross together.
TEST(vanishing_and_repeated_eigenvalues_agree_with_a_scan) {
    Arena arena = {0};
    for (int delay = 0; delay < 12; delay++) {
        check_by_scan(&arena, example2(delay / 3, delay), 0.01, 100, 20);
        LinearLoop twins = loop_of(2, NULL, (double[]){-2.5, 0, 0, -2.5}, 0.1, delay);
        assert_int_equal(check_by_scan(&arena, twins, 0.01, 100, 20).count, 1);
    }
    arena_free(&arena);
}

// With one delay, the DDE's intervals are its windows of τ = α·d.
TEST(the_dde_has_the_papers_windows) {
    Arena arena = {0};
    const double ends[] = {
        0, 3.4014487587, 6.9063175540, 9.0048675217, 14.2506089375, 14.6082862847};
    AlphaIntervals found = intervals_of(&arena, example3(0.05, 160), false, 1);
    assert_true(found.searched >= 1 && isfinite(found.searched));
    assert_int_equal(found.count, 3);
    for (size_t i = 0; i < 3; i++) {
        assert_near(160 * found.intervals[i].from, ends[2 * i], 1e-9);
        assert_near(160 * found.intervals[i].to, ends[2 * i + 1], 1e-9);
    }
    arena_free(&arena);
}

TEST(some_loops_are_stable_at_every_step_size_and_some_at_none) {
    Arena arena = {0};
    AlphaIntervals all = intervals_of(&arena, example2(0, 5), false, 1);
    assert_int_equal(all.count, 1);
    assert_true(all.intervals[0].from == 0 && isinf(all.intervals[0].to) && isinf(all.searched));
    const LinearLoop hopeless[] = {loop_of(1, (double[]){-1}, (double[]){1}, 0.1, 9),
                                   loop_of(1, (double[]){2}, (double[]){-1}, 0.1, 0)};
    for (int i = 0; i < 4; i++) {
        AlphaIntervals none = intervals_of(&arena, hopeless[i / 2], i % 2, INFINITY);
        assert_int_equal(none.count, 0);
        assert_true(isinf(none.searched));
    }
    arena_free(&arena);
}

TEST(less_effort_gives_the_same_answer_less_far) {
    Arena arena = {0};
    LinearLoop loop = example3(0.05, 160);
    Equation equation = equation_make(&arena, &loop);
    AlphaIntervals all = alpha_intervals_find(
        &arena, &equation, max_alpha_find(&equation, &(Effort){1e10}), INFINITY, AMPLE_EFFORT);
    int partial = 0;
    for (int power = 0; power < 30; power++) {
        AlphaIntervals some =
            alpha_intervals_find(&arena, &equation, max_alpha_find(&equation, &(Effort){1e10}),
                                 INFINITY, &(Effort){ldexp(1, power)});
        for (int k = 1; k < 200; k++)
            assert_int_equal(holds(&some, k * 1e-3),
                             k * 1e-3 < some.searched && holds(&all, k * 1e-3));
        partial += some.searched > 0 && isfinite(some.searched);
    }
    assert_true(partial >= 3);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(example3_is_stable_again_at_larger_steps),
        cmocka_unit_test(an_oscillator_needs_a_step_that_is_not_too_small),
        cmocka_unit_test(random_loops_agree_with_a_scan),
        cmocka_unit_test(random_oscillators_agree_with_a_scan),
        cmocka_unit_test(vanishing_and_repeated_eigenvalues_agree_with_a_scan),
        cmocka_unit_test(the_dde_has_the_papers_windows),
        cmocka_unit_test(some_loops_are_stable_at_every_step_size_and_some_at_none),
        cmocka_unit_test(less_effort_gives_the_same_answer_less_far),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
