// The noise that passes through formulas, against closed forms and an evaluator's replies.
#include "formula/expression.h"

#include "replies.h"

static ReplyNoise noise_of(Subject *subject, const char *f, const char *noise,
                           const double *theta) {
    Arena scratch = {0};
    subject_open(subject, &EXPRESSION_PROBLEM, arena_print(&scratch, "\"f\": [%s]", f),
                 arena_print(&scratch, "\"noise\": {%s}", noise));
    arena_free(&scratch);
    return subject_noise(subject, theta);
}

TEST(replies_scatter_as_claimed) {
    for (const char *const *f =
             NAMES("\"(-1 + w0)*x0 + w1*x1\", \"w0*x1 - x0 + w1^2\", \"-x2\"",
                   "\"sin(x0*w0) + x2\", \"tanh(x1 + w0/3)*w1\", \"w2 - x0*x2*w1\"",
                   "\"abs(w0)*x1\", \"(w0 > 0.3) - x1\", \"max(w0, 0)*x0\"",
                   "\"w0*x0 + w1*x1 + w2*x2\", \"w3 + w0*x1\", \"w4*x2 + w1\"");
         *f; f++) {
        Subject subject;
        const double theta[] = {0.7, -1.2, 0.4};
        assert_true(noise_of(&subject, *f, "\"std\": 0.8, \"bias\": 0.2", theta).multiplies);
        check_white_noise(&subject, COUNT_OF(theta), theta, (double[]){1, 2, -1.5});
        arena_free(&subject.arena);
    }
}

// A step of 0.1 then multiplies the mean square by 0.9^2 + 0.1^2 4.6^2 = 1.0216.
TEST(a_random_slope_has_its_variance) {
    Subject subject;
    for (int at = 0; at < 2; at++) {
        double theta = 3 * at, sum = 0;
        ReplyNoise noise = noise_of(&subject, "\"(-1 + w0)*x0\"", "\"std\": 4.6", &theta);
        assert_near(*noise.covariance, 21.16 * theta * theta, 1e-8);
        noise.add_scatter(noise.context, &(double){1}, &(double){0.5}, &sum);
        assert_near(sum, 21.16 * (1 + theta), 1e-8);
        arena_free(&subject.arena);
    }
}

TEST(noise_that_is_only_added_does_not_multiply) {
    Subject subject;
    ReplyNoise noise = noise_of(&subject, "\"w0^2 - exp(x0)\"", "\"std\": 2", &(double){3});
    assert_true(!noise.multiplies && !noise.sensitivity);
    assert_near(*noise.covariance, 32, 1e-8);
    arena_free(&subject.arena);
}

// Half the replies are 0.5 and half are -0.5.
TEST(a_jump_has_the_variance_of_a_coin) {
    Subject subject;
    ReplyNoise noise = noise_of(&subject, "\"0.5 - (w0 < x0)\"", "\"std\": 1", &(double){0});
    assert_false(noise.multiplies);
    assert_near(*noise.covariance, 0.25, 1e-9);
    arena_free(&subject.arena);
}

TEST(relative_noise_acts_through_the_slopes_in_w) {
    Subject subject;
    ReplyNoise noise = noise_of(&subject, "\"3*w0 - x0\", \"sin(w0) + 2*w1 - x1\"",
                                "\"relative\": 0.5", (double[2]){0});
    const double expected[] = {9, 3, 3, 5};
    for (size_t at = 0; at < 4; at++) {
        assert_near(noise.sensitivity[at], expected[at], 1e-9);
        assert_near(noise.covariance[at], 0, 1e-20);
    }
    arena_free(&subject.arena);
}

TEST(correlation_stays_simple_only_through_a_sum) {
    const struct {
        const char *f;
        NoiseMemory memory;
    } cases[] = {{"\"2*w0 - w1 - x0^3\"", NOISE_AR1},
                 {"\"w0^2 - x0\"", NOISE_COLOURED},
                 {"\"(w0 - 1)*x0\"", NOISE_COLOURED}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Subject subject;
        ReplyNoise noise =
            noise_of(&subject, cases[i].f, "\"std\": 2, \"correlation\": 0.6", &(double){1});
        assert_int_equal(noise.memory, cases[i].memory);
        assert_int_equal(noise.multiplies, i == 2);
        if (noise.memory == NOISE_AR1)
            assert_near(*noise.covariance, 20, 1e-8);
        arena_free(&subject.arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replies_scatter_as_claimed),
        cmocka_unit_test(a_random_slope_has_its_variance),
        cmocka_unit_test(noise_that_is_only_added_does_not_multiply),
        cmocka_unit_test(a_jump_has_the_variance_of_a_coin),
        cmocka_unit_test(relative_noise_acts_through_the_slopes_in_w),
        cmocka_unit_test(correlation_stays_simple_only_through_a_sum),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
