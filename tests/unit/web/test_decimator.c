#include "check.h"

#include "web/decimator.h"

enum { BUCKETS = 64, ROOM = 2 * BUCKETS + 2 };

static size_t thin(const double *values, size_t count, double first, double gap, Sample *kept) {
    Arena arena = {0};
    Decimator decimator = decimator_open(&arena, BUCKETS);
    for (size_t i = 0; i < count; i++)
        decimator_add(&decimator, (Sample){first + gap * (double)i, values[i], -values[i]});
    size_t kept_count = decimator_samples(&decimator, kept);
    arena_free(&arena);
    return kept_count;
}

TEST(a_short_series_loses_nothing) {
    uint64_t seed = 1;
    double values[2 * BUCKETS];
    Sample kept[ROOM];
    for (size_t i = 0; i < 2 * BUCKETS; i++)
        values[i] = draw_real(&seed, -1, 1);
    assert_int_equal(thin(values, 2 * BUCKETS, 1000, 1, kept), 2 * BUCKETS);
    for (size_t i = 0; i < 2 * BUCKETS; i++)
        assert_near(kept[i].value, values[i], 0);
}

// Within a bucket's width of every point, there are kept points at least as high and as low.
TEST(a_long_series_keeps_its_envelope_its_ends_and_its_order) {
    enum { LONGEST = 20000, GAP = 7 };
    static double values[LONGEST];
    Sample kept[ROOM];
    for (uint64_t trial = 0, seed = 2; trial < 20; trial++) {
        size_t count = (size_t)draw_integer(&seed, 1, LONGEST);
        for (size_t i = 0; i < count; i++)
            values[i] = 1 / draw_real(&seed, -1, 1);
        size_t kept_count = thin(values, count, 0, GAP, kept);
        assert_true(kept[0].n == 0 && kept[kept_count - 1].n == (double)(GAP * (count - 1)));
        for (size_t j = 0; j < kept_count; j++) {
            assert_true(j == 0 || kept[j].n > kept[j - 1].n);
            assert_near(kept[j].value, values[(size_t)kept[j].n / GAP], 0);
            assert_near(kept[j].partner, -kept[j].value, 0);
        }
        double widest = 2.0 * GAP * (double)count / BUCKETS;
        for (size_t i = 0; i < count; i++) {
            bool has_higher = false, has_lower = false;
            for (size_t j = 0; j < kept_count; j++) {
                bool is_near = fabs(kept[j].n - (double)(GAP * i)) <= widest;
                has_higher |= is_near && kept[j].value >= values[i];
                has_lower |= is_near && kept[j].value <= values[i];
            }
            assert_true(has_higher && has_lower);
        }
    }
}

TEST(a_level_stretch_is_its_two_ends_and_unknown_values_are_skipped) {
    double values[] = {5, 5, NAN, 5, 5, 7, INFINITY};
    Sample kept[ROOM];
    assert_int_equal(thin(values, 7, 0, 1, kept), 3);
    assert_true(kept[0].n == 0 && kept[1].n == 4 && kept[2].n == 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_short_series_loses_nothing),
        cmocka_unit_test(a_long_series_keeps_its_envelope_its_ends_and_its_order),
        cmocka_unit_test(a_level_stretch_is_its_two_ends_and_unknown_values_are_skipped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
