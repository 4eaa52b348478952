#include "data/cell.h"

#include "base/text.h"
#include "check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void assert_reads_as_strtod(char *text) {
    double expected = strtod(text, NULL), number;
    for (const char *mark = ".,"; *mark; mark++) {
        if (strchr(text, '.'))
            *strchr(text, '.') = *mark;
        if (!cell_number(text, *mark, &number) || number != expected ||
            signbit(number) != signbit(expected))
            fail_msg("%s is not read as %.17g", text, expected);
    }
}

TEST(numbers_have_the_bits_that_strtod_gives) {
    uint64_t seed = 1;
    char text[128];
    for (int i = 0; i < 100000; i++) {
        double value = draw_real(&seed, -1, 1) * pow(10, (double)draw_integer(&seed, -30, 30));
        int digits = (int)draw_integer(&seed, 0, 22);
        if (i % 2)
            snprintf(text, sizeof text, "%.*e", digits, value);
        else
            snprintf(text, sizeof text, "%.*f", digits, value);
        assert_reads_as_strtod(text);
    }
}

TEST(ties_and_long_numbers_round_correctly) {
    const char *const *cases =
        NAMES("9007199254740993", "9007199254740995", "4503599627370496.5", "4503599627370497.5",
              "4503599627370496.501", "18446744073709551616", "9999999999999999999", "-0", "+.5",
              "5.", "0.000000000000000000000000000123", "1e-400", "1E+0022", "1e-100000");
    for (char text[64]; *cases; cases++) {
        snprintf(text, sizeof text, "%s", *cases);
        assert_reads_as_strtod(text);
    }
}

TEST(other_text_is_no_number) {
    double number;
    for (const char *const *text =
             NAMES("", "-", ".", "e5", "1e", "1.2.3", "1,5", "0x10", "inf", "nan", "1e101", "1 2",
                   "--1", "\u2212", "\u2212-1", "\xe2");
         *text; text++)
        if (cell_number(*text, '.', &number))
            fail_msg("\"%s\" passed", *text);
    assert_true(cell_number("\u22121.5", '.', &number) && number == -1.5);
}

TEST(dressed_numbers_look_numeric_and_dates_do_not) {
    for (const char *const *text = NAMES("$1,200", "12%", "(3.8)", "1.234.567", "1 234"); *text;
         text++)
        assert_true(cell_looks_numeric(*text));
    for (const char *const *text = NAMES("2024-01-31", "1/2/24", "31.01.2024", "12:30", "A1");
         *text; text++)
        assert_false(cell_looks_numeric(*text));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_have_the_bits_that_strtod_gives),
        cmocka_unit_test(ties_and_long_numbers_round_correctly),
        cmocka_unit_test(other_text_is_no_number),
        cmocka_unit_test(dressed_numbers_look_numeric_and_dates_do_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
