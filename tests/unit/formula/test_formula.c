#include "formula/formula.h"

#include "check.h"
#include "formula/average.h"

#include <string.h>

// Reads `text` in x0 and x1, which live in x. NULL if it is refused.
static Formula compile(Arena *arena, const char *text, double x[2], Failure *failure) {
    Reader reader = {.arena = arena, .failure = failure};
    Field field = field_root(&reader, value_owned(arena, json_string(text)));
    Family families[] = {{"x", .limit = 2, .values = x}, {0}};
    Formulas formulas = formulas_read(field, families);
    return field_ok(field) ? *formulas_compile(arena, formulas, families) : NULL;
}

TEST(formulas_mean_what_they_do_on_paper) {
    const struct {
        const char *text;
        double value;
    } cases[] = {
        {"-x0^2", -9},         {"2^x0^2", 512},          {"pi", M_PI},          {"log(x0)", log(3)},
        {"1e1*x1 + .5", -4.5}, {"x0 >= 3 ? 1 : 2", 1},   {"max(x0, x1, 7)", 7}, {"floor(x1)", -1},
        {"x0 - x1 - 1", 2.5},  {"x0 == 3 && x1 != 0", 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Arena arena = {0};
        double x[] = {3, -0.5};
        Formula formula = compile(&arena, cases[i].text, x, &(Failure){0});
        assert_non_null(formula);
        assert_near(formula_value(formula), cases[i].value, 1e-15);
        arena_free(&arena);
    }
}

// The values are from series, or are exact.
TEST(functions_keep_their_digits_and_logic_takes_any_number) {
    const struct {
        const char *text;
        double value;
    } cases[] = {{"asinh(1e-20)", 1e-20},
                 {"asinh(-1e9)", -log(2e9)},
                 {"asinh(1e200)", log(2e200)},
                 {"acosh(1e200)", log(2e200)},
                 {"acosh(1 + 2^-31)", 0x1p-15 * (1 - 0x1p-31 / 12)},
                 {"atanh(1e-20)", 1e-20},
                 {"log2(2^29) - 29", 0},
                 {"rint(2.5)", 2},
                 {"rint(-3.5)", -4},
                 {"rint(0.49999999999999994)", 0},
                 {"0.5&&1", 1},
                 {"0 || -0.5", 1},
                 {"1e30 && 1", 1},
                 {"x1&&x0", 1},
                 {"0.5 && 0", 0},
                 {"0||0", 0},
                 {"1 || 0 && 0", 1},
                 {"0 && 0 || 1", 1},
                 {"2 > 1 && 1 > 2 ? 5 : 6", 6},
                 {"sin (x0)", sin(3)},
                 {"max\t (x0, abs (x1))", 3}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Arena arena = {0};
        double x[] = {3, -0.5};
        Formula formula = compile(&arena, cases[i].text, x, &(Failure){0});
        assert_non_null(formula);
        assert_near(formula_value(formula), cases[i].value, 1e-15 * fabs(cases[i].value));
        arena_free(&arena);
    }
}

TEST(an_error_points_to_its_place) {
    static const char *const CASES[][2] = {
        {"1 + x2", "at character 5: \"x2\" is not known: the variables here are x0 to x1\n"
                   "    1 + x2\n        ^"},
        {"2*tahn(x0)", "at character 3: \"tahn\" is not a function"},
        {"2*tahn (x0)", "at character 3: \"tahn\" is not a function"},
        {"1 + sin x0", "at character 5: \"sin\" is a function: put its argument in brackets"},
        {"x0 & x1", "at character 4: this does not fit"},
        {"x0 && || x1", "at character 7: this does not fit"},
        {"x0 &&", "the formula ends too early"},
        {"1,5*x0", "at character 2: a comma"},
        {"x0 = 1", "at character 4: \"=\" would assign"},
        {"x0**2", "at character 3: write a power with ^"},
        {"x0 + [1]", "at character 6: this character"},
        {"2x0", "at character 2: this does not fit"},
        {"x0 + * 2", "at character 6: this does not fit"},
        {"(x0 + 1", "at character 8: a bracket is still open"},
        {"x0 +", "at character 5: the formula ends too early"},
        {"sin(x0, x1)", "too many arguments"},
        {" ", "give a formula"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Arena arena = {0};
        Failure failure;
        assert_null(compile(&arena, CASES[i][0], (double[2]){0}, &failure));
        if (!strstr(failure.message, CASES[i][1]))
            fail_msg("\"%s\" lacks \"%s\"", failure.message, CASES[i][1]);
        arena_free(&arena);
    }
}

TEST(slopes_match_calculus) {
    Arena arena = {0};
    uint64_t seed = 1;
    double x[2];
    Formula formula = compile(&arena, "exp(x0/9)*sin(x1) + tanh(x0*x1)", x, &(Failure){0});
    for (int i = 0; i < 1000; i++) {
        double a = x[0] = draw_real(&seed, -9, 9), b = x[1] = draw_real(&seed, -9, 9);
        double bend = 1 - tanh(a * b) * tanh(a * b);
        assert_near(formula_slope(formula, &x[0]), exp(a / 9) * sin(b) / 9 + b * bend, 1e-10);
        assert_near(formula_slope(formula, &x[1]), exp(a / 9) * cos(b) + a * bend, 1e-10);
        assert_true(x[0] == a && x[1] == b);
    }
    arena_free(&arena);
}

TEST(quadrature_gives_the_moments_of_normals) {
    for (size_t trial = 2; trial < 2 * MAX_NORMALS + 2; trial++) {
        size_t normals = trial / 2;
        Quadrature rule = (trial % 2 ? quadrature_make_check : quadrature_make)(normals);
        double z[MAX_NORMALS], fourth = 0, wave = 0;
        for (size_t point = 0; point < rule.size; point++) {
            double weight = quadrature_point(&rule, point, z), sum = 0;
            for (size_t j = 0; j < normals; j++)
                sum += z[j] / sqrt((double)normals);
            fourth += weight * pow(sum, 4);
            wave += weight * cos(sum);
        }
        assert_near(fourth, 3, 1e-9);
        assert_near(wave, exp(-0.5), normals <= 3 ? 1e-10 : 1e-3);
    }
}

static double step_at(void *place, const double *z) {
    return z[0] < *(double *)place;
}

static double corner_at(void *place, const double *z) {
    return fabs(z[0] - *(double *)place);
}

TEST(a_jump_or_a_corner_gets_its_exact_mean_or_none) {
    Average one = average_make(1), two = average_make(2);
    uint64_t seed = 1;
    for (int i = 0; i < 500; i++) {
        double c = i ? draw_real(&seed, -4, 4) : 0, odd = erf(c / M_SQRT2);
        assert_near(average_checked(&one, step_at, &c), (1 + odd) / 2, 1e-10);
        assert_near(average_checked(&one, corner_at, &c), c * odd + sqrt(M_2_PI) * exp(-c * c / 2),
                    1e-8);
        assert_true(fabs(c) > 3 || isnan(average_checked(&two, step_at, &c)));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formulas_mean_what_they_do_on_paper),
        cmocka_unit_test(functions_keep_their_digits_and_logic_takes_any_number),
        cmocka_unit_test(an_error_points_to_its_place),
        cmocka_unit_test(slopes_match_calculus),
        cmocka_unit_test(quadrature_gives_the_moments_of_normals),
        cmocka_unit_test(a_jump_or_a_corner_gets_its_exact_mean_or_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
