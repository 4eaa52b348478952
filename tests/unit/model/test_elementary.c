#include "model/elementary.h"

#include "check.h"

enum { COUNT = 20000 };

TEST(exp_is_within_two_units_of_libm) {
    uint64_t seed = 1;
    static double x[COUNT], y[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        x[i] = y[i] = i % 2 ? draw_real(&seed, -700, 700) : draw_real(&seed, -2, 2);
    elementary_exp(y, COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        assert_near(y[i] / exp(x[i]), 1, 0x1p-51);
        elementary_exp(&x[i], 1);
        assert_memory_equal(&x[i], &y[i], sizeof(double));
    }
}

TEST(tanh_matches_libm) {
    uint64_t seed = 2;
    for (size_t i = 0; i < COUNT; i++) {
        double x = draw_real(&seed, -1, 1) * (i % 2 ? 1 : 30), y = x;
        elementary_tanh(&y, 1);
        assert_near(y, tanh(x), 3e-16);
    }
}

TEST(far_arguments_saturate_and_nan_stays) {
    double x[] = {INFINITY, -1e300, NAN}, y[] = {INFINITY, -1e300, NAN};
    elementary_exp(x, 3);
    elementary_tanh(y, 3);
    assert_near(log(x[0]), 700, 1e-12);
    assert_near(log(x[1]), -700, 1e-12);
    assert_true(y[0] == 1 && y[1] == -1 && isnan(x[2]) && isnan(y[2]));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exp_is_within_two_units_of_libm),
        cmocka_unit_test(tanh_matches_libm),
        cmocka_unit_test(far_arguments_saturate_and_nan_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
