// The noise of batches, against an evaluator's replies on the wine data.
#include "regression/regression.h"

#include "replies.h"

#define WINE "\"data\": \"builtin:wine\", \"target\": \"cultivar\", "

TEST(batches_scatter_as_claimed) {
    uint64_t seed = 1;
    static const char *const CASES[][2] = {
        {WINE "\"loss\": \"squared\"", "\"batch\": 1"},
        {WINE "\"features\": [\"alcohol\", \"hue\"], \"l2\": 0.5",
         "\"batch\": 50, \"rows\": [40, 69]"},
        {WINE "\"features\": [\"alcohol\", \"hue\"], \"loss\": \"softmax\", \"l2\": 0.1",
         "\"batch\": 3"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Subject subject;
        subject_open(&subject, &REGRESSION_PROBLEM, CASES[i][0], CASES[i][1]);
        double theta[14], along[14];
        for (size_t j = 0; j < subject.p; j++) {
            theta[j] = draw_real(&seed, -1, 1);
            along[j] = draw_real(&seed, -2, 2);
        }
        check_white_noise(&subject, subject.p, theta, along);
        arena_free(&subject.arena);
    }
}

TEST(all_rows_at_once_have_no_noise) {
    Subject subject;
    subject_open(&subject, &REGRESSION_PROBLEM, WINE "\"l2\": 0", "\"batch\": \"all\"");
    ReplyNoise noise = subject_noise(&subject, (double[14]){1});
    assert_true(noise.memory == NOISE_WHITE && !noise.covariance && !noise.multiplies);
    arena_free(&subject.arena);
}

// With no delay, S becomes S + alpha (J S + S J) + alpha^2 (J S J + E[K S K]), and so stays as it
// is where 1 / alpha is the leading eigenvalue of the map from S to the X with -(J X + X J) equal
// to the last bracket. The known value was worked out in NumPy.
TEST(single_rows_of_wine_have_the_known_largest_step) {
    enum { P = 14, ENTRIES = P * P };
    Subject subject;
    subject_open(&subject, &REGRESSION_PROBLEM, WINE "\"l2\": 0", "");
    double theta[P] = {0}, second[ENTRIES] = {1}, growth = 0;
    const double *j =
        mean_field_jacobian(&subject.mean_field, &subject.model, theta, &subject.arena).columns;
    double *drift = arena_doubles(&subject.arena, (size_t)ENTRIES * ENTRIES);
    for (size_t a = 0; a < ENTRIES; a++)
        for (size_t b = 0; b < ENTRIES; b++)
            drift[a * ENTRIES + b] =
                -(a / P == b / P) * j[a % P * P + b % P] - (a % P == b % P) * j[a / P * P + b / P];
    ReplyNoise noise = subject_noise(&subject, theta);
    for (int round = 0; round < 60; round++) {
        double sum[ENTRIES] = {0};
        noise.add_scatter(noise.context, second, NULL, sum);
        for (size_t a = 0; a < ENTRIES; a++)
            for (size_t b = 0; b < ENTRIES; b++)
                sum[a] += j[a / P * P + b / P] * second[b] * j[a % P * P + b % P];
        memcpy(second, sum, ENTRIES * sizeof *sum);
        eliminate((LinearSystem){ENTRIES, 1, drift, .sides = second});
        growth = second[0];
        for (size_t a = 0; a < ENTRIES; a++)
            second[a] /= growth;
    }
    assert_near(1 / growth, 0.11344829, 1e-8);
    arena_free(&subject.arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(batches_scatter_as_claimed),
        cmocka_unit_test(all_rows_at_once_have_no_noise),
        cmocka_unit_test(single_rows_of_wine_have_the_known_largest_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
