// Step records, against jansson's reading of them.
#include "results/record.h"

#include "check.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_LIST = 300 };
static const Problem PROBLEM = {.dimension = LARGEST_LOGGED_THETA, .has_accuracy = true};

static Scenario scenario_of(const char *first, const char *second) {
    DelayRule each = {.kind = DELAY_DRAWN,
                      .lo = LONGEST_DELAY - LONGEST_LIST,
                      .hi = LONGEST_DELAY,
                      .use_each = true};
    static EvaluatorPlan plans[2];
    plans[0] = (EvaluatorPlan){.model = {.name = first, .count = 1}, .delay = each};
    plans[1] = (EvaluatorPlan){.model = {.name = second, .count = 1}, .delay = each};
    return (Scenario){.problem = &PROBLEM, .evaluator_count = 2, .evaluators = plans};
}

static double draw_number(uint64_t *seed) {
    return ldexp(draw_real(seed, -1, 1), (int)draw_integer(seed, -1074, 1023));
}

static Pick draw_pick(Arena *arena, uint64_t *seed) {
    int32_t *list = arena_new(arena, int32_t, LONGEST_LIST), count = 0;
    for (int32_t delay = LONGEST_DELAY - LONGEST_LIST; delay < LONGEST_DELAY; delay++)
        if (draw_integer(seed, 0, 99) == 0)
            list[count++] = delay;
    return (Pick){list[0], count, count > 2 ? list : NULL};
}

// One name begins the other, or is the start of one of the record's own keys.
TEST(a_record_reads_back_exactly_whatever_the_evaluators_are_called) {
    static const char *const ROLES[][3] = {
        {"mobile", "cloud"}, {"phone", "phone_2"}, {"a_delay", "a"}, {"the", "norm"}};
    uint64_t seed = 1;
    RecordLists lists = {0};
    for (size_t trial = 0; trial < 400; trial++) {
        Arena arena = {0};
        const char *const *roles = ROLES[trial % COUNT_OF(ROLES)];
        Scenario scenario = scenario_of(roles[0], roles[1]);
        StepRecord read, record = {.n = draw_integer(&seed, 1, 100000000000), .has_score = true};
        double *numbers[] = {&record.norm, &record.error, &record.score.loss,
                             &record.score.accuracy};
        for (size_t j = 0; j < COUNT_OF(numbers); j++)
            *numbers[j] = draw_number(&seed);
        for (size_t j = 0; j < LARGEST_LOGGED_THETA; j++)
            record.theta[j] = draw_number(&seed);
        for (size_t i = 0; i < 2; i++) {
            record.picks[i] = draw_pick(&arena, &seed);
            record.trips[i].rtt = record.picks[i].count ? draw_integer(&seed, 0, 3600 * SECOND) : 0;
        }
        char *line = arena_new(&arena, char, record_longest_line(&scenario));
        record_print(&record, &scenario, line);
        assert_true(record_parse(line, roles, &lists, &read));
        assert_int_equal(read.n, record.n);
        assert_true(read.norm == record.norm && read.error == record.error);
        assert_true(read.score.loss == record.score.loss &&
                    read.score.accuracy == record.score.accuracy);
        const json_t *json = value_owned(&arena, json_loads(line, 0, NULL));
        for (size_t j = 0; j < LARGEST_LOGGED_THETA; j++) {
            assert_near(read.theta[j], record.theta[j], 0);
            assert_near(json_real_value(json_array_get(json_object_get(json, "theta"), j)),
                        record.theta[j], 0);
        }
        for (size_t i = 0; i < 2; i++) {
            const json_t *count = json_object_get(json, arena_print(&arena, "%s_count", roles[i]));
            assert_int_equal(json_integer_value(count), record.picks[i].count);
            assert_int_equal(read.picks[i].count, record.picks[i].count);
            assert_int_equal(read.trips[i].rtt, record.trips[i].rtt);
            for (int32_t j = 0; j < record.picks[i].count; j++)
                assert_int_equal(pick_delay(read.picks[i], j), pick_delay(record.picks[i], j));
        }
        arena_free(&arena);
    }
    free(lists.delays);
}

TEST(the_longest_record_fits_its_bound) {
    Arena arena = {0};
    Scenario scenario = scenario_of(arena_print(&arena, "%0500d", 1), "b");
    int32_t list[LONGEST_LIST + 1];
    for (int32_t j = 0; j <= LONGEST_LIST; j++)
        list[j] = LONGEST_DELAY - LONGEST_LIST + j;
    Pick pick = {list[0], COUNT_OF(list), list};
    Trip trip = {0, LARGEST_KEPT, LARGEST_KEPT / 3, LARGEST_KEPT / 3};
    StepRecord record = {LARGEST_KEPT,         LARGEST_KEPT, -DBL_MIN,     -DBL_MAX, true,
                         {-DBL_MIN, -DBL_MIN}, {pick, pick}, {trip, trip}, {0}};
    for (size_t j = 0; j < LARGEST_LOGGED_THETA; j++)
        record.theta[j] = -DBL_MIN;
    size_t bound = record_longest_line(&scenario);
    char *line = arena_new(&arena, char, 2 * bound);
    assert_in_range(record_print(&record, &scenario, line) - line, bound / 2, bound - 1);
    arena_free(&arena);
}

TEST(a_line_that_no_run_could_write_is_refused) {
    static const char *const ENDS[] = {
        "-1}",
        "1.5}",
        "1",
        "1}}",
        "1,\"a_delay\":-1}",
        "1,\"a_delay\":10000001}",
        "1,\"a_count\":0.5}",
        "1,\"theta\":[1}",
        "1,\"a_delay\":1,\"a_count\":2,\"a_delays\":[]}",
        "1,\"a_delay\":1,\"a_count\":2,\"a_delays\":[1,1]}",
        "1,\"a_delay\":1,\"a_count\":2,\"a_delays\":[2,4]}",
        "1,\"a_delay\":1,\"a_count\":3,\"a_delays\":[1,4]}",
    };
    Arena arena = {0};
    RecordLists lists = {0};
    StepRecord record;
    for (size_t i = 0; i < COUNT_OF(ENDS); i++)
        if (record_parse(arena_print(&arena, "{\"type\":\"step\",\"n\":%s", ENDS[i]), NAMES("a"),
                         &lists, &record))
            fail_msg("%s", ENDS[i]);
    free(lists.delays);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_record_reads_back_exactly_whatever_the_evaluators_are_called),
        cmocka_unit_test(the_longest_record_fits_its_bound),
        cmocka_unit_test(a_line_that_no_run_could_write_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
