#include "check.h"

#include "loop/injector.h"

enum { DRAWS = 200000 };

typedef struct {
    double mean, deviation, correlation, least, most; // in milliseconds
} Sample;

static Injector open_for(Arena *arena, Latency latency, int64_t delay) {
    EvaluatorPlan plan = {.latency = latency, .delay = {.lo = delay, .hi = delay}};
    return injector_open(arena, &plan, injector_table(arena, &latency), (Paths){7, 0, .lanes = 1});
}

static Nanoseconds draw(Injector *injector, int64_t k, Nanoseconds sent) {
    Nanoseconds added;
    injector_draw(injector, k, &sent, &added);
    return added;
}

static Sample sample(Nanoseconds delay, JitterShape shape, double correlation) {
    Arena arena = {0};
    Latency latency = {.delay = delay,
                       .jitter = 10 * MILLISECOND,
                       .distribution = shape,
                       .correlation = correlation};
    Injector injector = open_for(&arena, latency, 0);
    double sum = 0, squares = 0, products = 0, last = 0, least = INFINITY, most = 0;
    for (int64_t k = 0; k < DRAWS; k++) {
        double value = (double)draw(&injector, k, 0) / 1e6;
        sum += value, squares += value * value, products += value * (k ? last : value);
        least = fmin(least, value), most = fmax(most, value), last = value;
    }
    assert_true(most <= (double)latency_longest(&latency) / 1e6);
    arena_free(&arena);
    double mean = sum / DRAWS, variance = squares / DRAWS - mean * mean;
    return (Sample){mean, sqrt(variance), (products / DRAWS - mean * mean) / variance, least, most};
}

TEST(plain_jitter_is_uniform_either_side) {
    Sample uniform = sample(100 * MILLISECOND, JITTER_UNIFORM, 0);
    assert_near(uniform.mean, 100, 0.06);
    assert_near(uniform.deviation, 10 / sqrt(3), 0.03);
    assert_near(uniform.least, 90, 0.002);
    assert_near(uniform.most, 110, 0.002);
    assert_near(uniform.correlation, 0, 0.01);
}

TEST(a_distribution_makes_jitter_the_deviation) {
    Sample normal = sample(100 * MILLISECOND, JITTER_NORMAL, 0);
    assert_near(normal.mean, 100, 0.1);
    assert_near(normal.deviation, 10, 0.07);
}

// Shape 3 from 1, moved by -1.5, scaled by 4/3 and cut at 4, which is x = 4.5:
// E min(x, c) = 3/2 - 1 / (2 c^2), and E min(x, c)^2 = 3 - 2 / c.
TEST(pareto_has_the_moments_of_its_cut_off_form) {
    Sample pareto = sample(100 * MILLISECOND, JITTER_PARETO, 0);
    double mean = 1.5 - 0.5 / (4.5 * 4.5);
    assert_near(pareto.mean, 100 + 40. / 3 * (mean - 1.5), 0.08);
    assert_near(pareto.deviation, 40. / 3 * sqrt(3 - 2 / 4.5 - mean * mean), 0.12);
    assert_near(pareto.least, 100 - 20. / 3, 0.01);
    assert_near(pareto.most, 140, 0);
}

TEST(correlation_links_neighbours_and_keeps_the_distribution) {
    Sample linked = sample(100 * MILLISECOND, JITTER_NORMAL, 0.25);
    assert_near(linked.correlation, 0.25, 0.015);
    assert_near(linked.deviation, 10, 0.1);
}

TEST(latency_is_never_negative) {
    Sample clipped = sample(0, JITTER_UNIFORM, 0);
    assert_near(clipped.least, 0, 0);
    assert_near(clipped.mean, 2.5, 0.04);
}

TEST(a_trace_goes_by_request_or_by_time_and_wraps) {
    Arena arena = {0};
    Latency latency = {.trace = (Nanoseconds[]){10, 20, 30}, .trace_length = 3};
    Injector by_request = open_for(&arena, latency, 2);
    for (int64_t k = -2; k < 8; k++)
        assert_int_equal(draw(&by_request, k, 0), 10 + 10 * ((k + 2) % 3));
    latency.interval = SECOND;
    Injector by_time = open_for(&arena, latency, 0);
    assert_int_equal(draw(&by_time, 0, SECOND - 1), 10);
    assert_int_equal(draw(&by_time, 1, SECOND), 20);
    assert_int_equal(draw(&by_time, 2, 5 * SECOND), 30);
    arena_free(&arena);
}

TEST(a_reply_in_an_outage_is_held_until_the_next_answered_probe) {
    Arena arena = {0};
    Latency latency = {.trace = (Nanoseconds[]){10, 230, 130, 30},
                       .trace_lost = (bool[]){false, true, true, false},
                       .trace_length = 4,
                       .interval = 100};
    Injector injector = open_for(&arena, latency, 0);
    for (Nanoseconds sent = 0; sent < 800; sent++) {
        Nanoseconds phase = sent % 400;
        assert_int_equal(draw(&injector, sent, sent), phase < 100   ? 10
                                                      : phase < 300 ? 330 - phase
                                                                    : 30);
    }
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_jitter_is_uniform_either_side),
        cmocka_unit_test(a_distribution_makes_jitter_the_deviation),
        cmocka_unit_test(pareto_has_the_moments_of_its_cut_off_form),
        cmocka_unit_test(correlation_links_neighbours_and_keeps_the_distribution),
        cmocka_unit_test(latency_is_never_negative),
        cmocka_unit_test(a_trace_goes_by_request_or_by_time_and_wraps),
        cmocka_unit_test(a_reply_in_an_outage_is_held_until_the_next_answered_probe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
