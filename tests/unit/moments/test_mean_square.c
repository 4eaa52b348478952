#include "moments/mean_square.h"

#include "lifted.h"
#include "scenarios.h"

#define AMPLE (&(Effort){1e10})

static Arena arena;

// Of variance + relative * e^2 in a scalar loop, and of the first in each component otherwise.
typedef struct {
    int dimension;
    double variance, relative;
} Variances;

static void add_noise(void *context, const double *second, const double *first, double mass,
                      double *sum) {
    (void)first;
    const Variances *noise = context;
    for (int i = 0; i < noise->dimension; i++)
        sum[i * (noise->dimension + 1)] +=
            mass * noise->variance + (noise->relative > 0 ? noise->relative * *second : 0);
}

static WhiteNoise white(Variances noise) {
    return (WhiteNoise){add_noise, arena_copy(&arena, &noise, sizeof noise), 1, noise.relative > 0};
}

static DelayLaw law_of(const char *delay) {
    return *delay_laws(&arena,
                       scenario_of(&arena, arena_print(&arena,
                                                       DECAY "'alpha': 1, 'tick': '1ms', 'cloud': "
                                                             "{'delay': %s}",
                                                       delay)));
}

// f = -theta, from 1.
static RandomLoop decay(double alpha, const char *delay, double variance, double relative) {
    static const double SLOPE = -1, START = 1;
    RandomTerm term = {&SLOPE, .white = white((Variances){1, variance, relative}),
                       .law = law_of(delay)};
    return (RandomLoop){1,
                        1,
                        1,
                        arena_copy(&arena, &term, sizeof term),
                        {.scale = alpha},
                        .steps = 20,
                        .start = &START};
}

static double growth_of(const RandomLoop *loop) {
    return mean_square_growth(loop, -INFINITY, AMPLE).value;
}

TEST(lost_replies_and_relative_noise_have_closed_forms) {
    // With no delay, E e^2 becomes factor * E e^2 + added.
    static const double SHARE = 0.75, VARIANCE = 0.3, RELATIVE = 2;
    for (int i = 1; i <= 10; i++) {
        double alpha = 0.1 * i, added = SHARE * alpha * alpha * VARIANCE;
        double factor = 1 - SHARE + SHARE * (pow(1 - alpha, 2) + alpha * alpha * RELATIVE);
        RandomLoop loop =
            decay(alpha, "{'values': [0, null], 'weights': [3, 1]}", VARIANCE, RELATIVE);
        assert_near(growth_of(&loop), log(factor) / 2, 1e-8);
        assert_int_equal(mean_square_margin(&loop, AMPLE) > 0, factor < 1);
        double floor = added / (1 - factor), mean = 0;
        for (int n = 11; n <= 20; n++)
            mean += (floor + (1 - floor) * pow(factor, n)) / 10;
        assert_near(mean_square_over_run(&loop, 20, AMPLE).mean, mean, 1e-9 * mean);
        if (factor < 1)
            assert_near(mean_square_floor(&loop, AMPLE), floor, 1e-8 * floor);
    }
}

TEST(a_delay_of_one_step_has_the_variance_of_an_ar2) {
    RandomLoop loop = decay(0.5, "1", 1, 0);
    assert_near(mean_square_floor(&loop, AMPLE), 0.5 * (1 + 0.5) / ((1 - 0.5) * (2 + 0.5)), 1e-9);
    assert_near(growth_of(&loop), log(0.5) / 2, 1e-7);
}

// From NumPy, on a lifted state that also holds each reply's noise.
TEST(a_reply_that_is_used_twice_brings_the_same_noise) {
    static const struct {
        const char *delay;
        double std, alpha, growth, floor;
    } CASES[] = {
        {"{'uniform': [0, 4]}", 1, 0.5, -0.0600053142, 1.9718631179},
        {"{'uniform': [0, 10]}", 0.5, 0.3, -0.0158604309, 0.5035610857},
        {"{'values': [1, 8], 'transitions': [[0.98, 0.02], [0.1, 0.9]]}", 0.5, 0.3, -0.0062163393,
         0.2518900243},
        {"{'values': [1, 8], 'weights': [5, 1]}", 0.5, 0.35, -0.1145964716, 0.0935975958},
        {"'measured', 'latency': '8ms 4ms'", 0.5, 0.15, -0.0100746638, 0.5934742084},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        RandomLoop loop = decay(CASES[i].alpha, CASES[i].delay, pow(CASES[i].std, 2), 0);
        assert_near(growth_of(&loop), CASES[i].growth, 1e-7);
        assert_near(mean_square_floor(&loop, AMPLE), CASES[i].floor, 1e-6 * CASES[i].floor);
    }
}

TEST(the_margin_passes_through_zero_at_the_boundary) {
    static const double BOUNDARY = 0.66832224;
    RandomLoop under = decay(BOUNDARY - 1e-5, "{'uniform': [0, 4]}", 0, 0),
               over = decay(BOUNDARY + 1e-5, "{'uniform': [0, 4]}", 0, 0);
    double margin = mean_square_margin(&under, AMPLE);
    assert_true(margin > 0);
    assert_near(mean_square_margin(&over, AMPLE), -margin, 0.01 * margin);
}

static const char *draw_delay(uint64_t *seed, bool is_chain) {
    const char *rows[LIFTED_STATES];
    for (int s = 0; s < LIFTED_STATES; s++) {
        int a = (int)draw_integer(seed, 1, 4), b = (int)draw_integer(seed, 1, 3);
        rows[s] = arena_print(&arena, "[%g, %g, %g]", a / 8.0, b / 8.0, (8 - a - b) / 8.0);
    }
    int first = (int)draw_integer(seed, 0, 1), second = (int)draw_integer(seed, 2, 3);
    const char *values = arena_print(&arena, "'values': [%d, %d, %s]", first, second,
                                     draw_integer(seed, 0, 1) ? "4" : "null");
    return is_chain ? arena_print(&arena, "{%s, 'transitions': [%s, %s, %s]}", values, rows[0],
                                  rows[1], rows[2])
                    : arena_print(&arena, "{%s, 'weights': %s}", values, rows[0]);
}

TEST(random_loops_agree_with_the_lifted_state) {
    enum { LOOPS = 24, STEPS = 60, SETTLED = 1000 };
    uint64_t seed = 1;
    int settled = 0, unstable = 0;
    for (int i = 0; i < LOOPS; i++) {
        double matrices[2][4], squares[SETTLED + 1], mean = 0, peak = 0;
        for (int k = 0; k < 8; k++)
            matrices[k / 4][k % 4] = draw_real(&seed, -1, 1) - (k % 4 % 3 ? 0 : 0.6);
        RandomTerm terms[] = {
            {matrices[0], .white = white((Variances){2, 0.7, 0}), .law = law_of("0")},
            {matrices[1], .law = law_of(draw_delay(&seed, i % 2))}};
        RandomLoop loop = {2,
                           1,
                           2,
                           terms,
                           {.scale = draw_real(&seed, 0.4, 1)},
                           .steps = SETTLED,
                           .start = (double[]){3, -1}};
        double growth = lifted_growth(&loop);
        assert_near(growth_of(&loop), growth, 1e-6);
        assert_int_equal(mean_square_margin(&loop, AMPLE) > 0, growth < 0);
        lifted_follow(&loop, 0.7, squares);
        if (growth < -0.01)
            assert_near(mean_square_floor(&loop, AMPLE), squares[SETTLED], 1e-6 * squares[SETTLED]);
        settled += growth < -0.01;
        unstable += growth > 0;

        loop.steps = STEPS;
        for (int n = 0; n <= STEPS; n++) {
            mean += n > STEPS / 2 ? 2 * squares[n] / STEPS : 0;
            peak = fmax(peak, squares[n]);
        }
        MeanSquare over_run = mean_square_over_run(&loop, STEPS, AMPLE);
        assert_near(over_run.mean, mean, 1e-8 * mean);
        assert_near(over_run.peak, peak, 1e-8 * peak);
    }
    assert_in_range(settled, 5, LOOPS);
    assert_in_range(unstable, 5, LOOPS);
}

TEST(too_little_effort_gives_no_figure) {
    RandomLoop loop = decay(0.3, "{'uniform': [0, 10]}", 1, 0);
    MeanSquareGrowth growth = mean_square_growth(&loop, -INFINITY, &(Effort){10});
    assert_true(isnan(growth.value) && growth.low < -0.016 && growth.high > -0.015);
    assert_true(isnan(mean_square_margin(&loop, &(Effort){10})));
    assert_true(isnan(mean_square_floor(&loop, &(Effort){10})));
    assert_true(isnan(mean_square_over_run(&loop, 20, &(Effort){10}).mean));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lost_replies_and_relative_noise_have_closed_forms),
        cmocka_unit_test(a_delay_of_one_step_has_the_variance_of_an_ar2),
        cmocka_unit_test(a_reply_that_is_used_twice_brings_the_same_noise),
        cmocka_unit_test(the_margin_passes_through_zero_at_the_boundary),
        cmocka_unit_test(random_loops_agree_with_the_lifted_state),
        cmocka_unit_test(too_little_effort_gives_no_figure),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
}
