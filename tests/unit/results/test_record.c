// Step records, against jansson's reading of them.
#include "results/record_reader.h"

#include "check.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_LIST = 300, MOST_COPIES = 5 };
static const Problem PROBLEM = {.dimension = LARGEST_LOGGED_THETA, .has_accuracy = true};

static Scenario scenario_of(const char *first, const char *second, size_t copies) {
    DelayRule each = {.kind = DELAY_DRAWN,
                      .lo = LONGEST_DELAY - LONGEST_LIST,
                      .hi = LONGEST_DELAY,
                      .use_each = true};
    static EvaluatorPlan plans[1 + MOST_COPIES];
    plans[0] = (EvaluatorPlan){.model = {.name = first, .count = 1}, .delay = each};
    for (size_t copy = 0; copy < copies; copy++)
        plans[1 + copy] = (EvaluatorPlan){
            .model = {.name = second, .copy = copy, .count = copies, .stream = 2 + copy},
            .delay = each};
    return (Scenario){.problem = &PROBLEM, .evaluator_count = 1 + copies, .evaluators = plans};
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

// As jansson reads it: 0 for one that is left out.
static json_int_t count_in(Arena *arena, const json_t *json, const EvaluatorModel *model) {
    const json_t *counts = json_object_get(json, arena_print(arena, "%s_count", model->name));
    const json_t *copies = json_object_get(json, arena_print(arena, "%s_copy", model->name));
    for (size_t j = 0; j < json_array_size(copies); j++)
        if (json_integer_value(json_array_get(copies, j)) == (json_int_t)model->copy)
            return json_integer_value(json_array_get(counts, j));
    return json_integer_value(counts);
}

// One name begins the other, or is the start of one of the record's own keys.
TEST(a_record_reads_back_exactly_whatever_the_evaluators_are_called) {
    static const char *const ROLES[][3] = {
        {"mobile", "cloud"}, {"phone", "phone_2"}, {"a_delay", "a"}, {"the", "norm"}};
    uint64_t seed = 1;
    for (size_t trial = 0; trial < 400; trial++) {
        Arena arena = {0};
        const char *const *roles = ROLES[trial % COUNT_OF(ROLES)];
        Scenario scenario = scenario_of(roles[0], roles[1], 1 + trial % MOST_COPIES);
        Pick picks[1 + MOST_COPIES];
        Trip trips[1 + MOST_COPIES] = {0};
        StepRecord record = {.picks = picks,
                             .trips = trips,
                             .n = draw_integer(&seed, 1, 100000000000),
                             .has_score = true};
        double *numbers[] = {&record.norm, &record.error, &record.score.loss,
                             &record.score.accuracy};
        for (size_t j = 0; j < COUNT_OF(numbers); j++)
            *numbers[j] = draw_number(&seed);
        for (size_t j = 0; j < LARGEST_LOGGED_THETA; j++)
            record.theta[j] = draw_number(&seed);
        for (size_t i = 0; i < scenario.evaluator_count; i++) {
            record.picks[i] = draw_pick(&arena, &seed);
            record.trips[i].rtt = record.picks[i].count ? draw_integer(&seed, 0, 3600 * SECOND) : 0;
        }
        char *line = arena_new(&arena, char, record_longest_line(&scenario));
        record_print(&record, &scenario, line);
        const StepRecord *found =
            record_read(record_reader_open(&arena, roster_of(&arena, &scenario)), line);
        assert_non_null(found);
        StepRecord read = *found;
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
        for (size_t i = 0; i < scenario.evaluator_count; i++) {
            assert_int_equal(count_in(&arena, json, &scenario.evaluators[i].model),
                             record.picks[i].count);
            assert_int_equal(read.picks[i].count, record.picks[i].count);
            assert_int_equal(read.trips[i].rtt, record.trips[i].rtt);
            for (int32_t j = 0; j < record.picks[i].count; j++)
                assert_int_equal(pick_delay(read.picks[i], j), pick_delay(record.picks[i], j));
        }
        arena_free(&arena);
    }
}

TEST(the_longest_record_fits_its_bound) {
    Arena arena = {0};
    Scenario scenario = scenario_of(arena_print(&arena, "%0500d", 1), "b", 1);
    int32_t list[LONGEST_LIST + 1];
    for (int32_t j = 0; j <= LONGEST_LIST; j++)
        list[j] = LONGEST_DELAY - LONGEST_LIST + j;
    Pick pick = {list[0], COUNT_OF(list), list};
    Trip trip = {LARGEST_KEPT, LARGEST_KEPT / 4, LARGEST_KEPT / 4, LARGEST_KEPT / 4};
    StepRecord record = {
        LARGEST_KEPT,         LARGEST_KEPT,         -DBL_MIN, -DBL_MAX, true, {-DBL_MIN, -DBL_MIN},
        (Pick[]){pick, pick}, (Trip[]){trip, trip}, {0}};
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
        "1,\"b_delay\":[1]}",
        "1,\"b_copy\":[0],\"b_delay\":1}",
        "1,\"b_copy\":[3],\"b_delay\":[1]}",
        "1,\"b_copy\":[1,1],\"b_delay\":[1,1]}",
        "1,\"b_copy\":[2,0],\"b_delay\":[1,1]}",
        "1,\"b_copy\":[0,1],\"b_delay\":[1]}",
        "1,\"b_copy\":[0,1,2,3],\"b_delay\":[1,1,1,1]}",
        "1,\"a_delay\":1,\"a_count\":3,\"a_delays\":[1,4]}",
    };
    Arena arena = {0};
    Scenario scenario = scenario_of("a", "b", 3);
    RecordReader *reader = record_reader_open(&arena, roster_of(&arena, &scenario));
    assert_non_null(record_read(reader, RECORD_OPENING "1,\"b_delay\":[4,5],\"b_copy\":[0,2]}"));
    for (size_t i = 0; i < COUNT_OF(ENDS); i++)
        if (record_read(reader, arena_print(&arena, RECORD_OPENING "%s", ENDS[i])))
            fail_msg("%s", ENDS[i]);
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
