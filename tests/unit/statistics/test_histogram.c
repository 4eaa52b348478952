#include "check.h"

#include "statistics/histogram.h"

#include <stdlib.h>

static int compare(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

TEST(quantiles_of_merged_parts_match_a_sort) {
    enum { COUNT = 1000 };
    uint64_t seed = 1;
    for (int bits = 1; bits < HISTOGRAM_TOP_BIT; bits++) {
        Arena arena = {0};
        Histogram parts[] = {histogram_open(&arena), histogram_open(&arena),
                             histogram_open(&arena)};
        int64_t values[COUNT];
        for (size_t i = 0; i < COUNT; i++)
            histogram_add(&parts[i % 2],
                          values[i] = draw_integer(&seed, 0, (INT64_C(1) << bits) - 1), 1);
        histogram_merge(&parts[0], &parts[1]);
        histogram_merge(&parts[0], &parts[2]);
        qsort(values, COUNT, sizeof *values, compare);
        for (size_t rank = 1; rank <= COUNT; rank += 37) {
            double exact = (double)values[rank - 1];
            assert_near(histogram_quantile(parts, ((double)rank - 0.5) / COUNT), exact,
                        exact < 2048 ? 0 : exact * 0.0005);
        }
        assert_int_equal(parts->min, values[0]);
        assert_int_equal(parts->max, values[COUNT - 1]);
        assert_true(isnan(histogram_quantile(&parts[2], 0.5)));
        arena_free(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(quantiles_of_merged_parts_match_a_sort)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
