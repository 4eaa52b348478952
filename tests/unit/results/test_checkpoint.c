// Checkpoints, through their files.
#include "results/checkpoint.h"
#include "results/checkpoint_message.h"
#include "results/folder.h"

#include "check.h"

#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const Scenario TWO = {
    .problem = &(Problem){.dimension = 1},
    .evaluator_count = 2,
    .evaluators = (EvaluatorPlan[]){{.model.name = "mobile"}, {.model.name = "cloud"}}};
static char folder[] = "/tmp/lagloop-checkpoint-XXXXXX";

static void save(Checkpoint *checkpoint) {
    assert_true(checkpoint_write(checkpoint, folder, 77, &(Failure){0}));
    checkpoint_free(checkpoint);
}

static Checkpoint *load(void) {
    Checkpoint *checkpoint = checkpoint_load(folder, &TWO, &(Failure){0});
    assert_non_null(checkpoint);
    return checkpoint;
}

// `misfit` is NULL if all should fit.
static void finish(Checkpoint *checkpoint, const char *misfit) {
    Failure failure = {0};
    uint64_t telemetry_bytes;
    assert_int_equal(checkpoint_check_restored(checkpoint, &telemetry_bytes, &failure), !misfit);
    assert_int_equal(telemetry_bytes, 77);
    if (misfit && !strstr(failure.message, misfit))
        fail_msg("%s", failure.message);
    checkpoint_free(checkpoint);
}

static int64_t restore_count(Archive *archive, const char *name) {
    int64_t value = -1;
    archive_count(archive, name, &value);
    return value;
}

static void save_example(void) {
    Checkpoint *checkpoint = checkpoint_gather();
    Archive *archive = checkpoint_archive(checkpoint);
    double theta[] = {-0.0, NAN, 0x1p-1074};
    int64_t history[] = {5, -1, INT64_MAX, 0, 9};
    archive_section(archive, "cloud", "state");
    archive_count(archive, "n", &(int64_t){3});
    archive->reals(archive, "theta", theta, COUNT_OF(theta));
    assert_true(archive_diagnostic(archive, NULL, "history"));
    archive->integers(archive, "delays", history, COUNT_OF(history), 0, 0);
    theta[0] = 1;
    history[0] = 1;
    save(checkpoint);
}

static void restore_example_state(Archive *archive) {
    double theta[3];
    archive_section(archive, "cloud", "state");
    archive->reals(archive, "theta", theta, COUNT_OF(theta));
    assert_memory_equal(theta, ((double[]){-0.0, NAN, 0x1p-1074}), sizeof theta);
    assert_int_equal(restore_count(archive, "n"), 3);
}

TEST(state_comes_back_by_name_in_any_order_as_it_was_when_gathered) {
    save_example();
    Checkpoint *checkpoint = load();
    Archive *archive = checkpoint_archive(checkpoint);
    int64_t history[5];
    assert_true(archive_diagnostic(archive, NULL, "history"));
    archive->integers(archive, "delays", history, COUNT_OF(history), -1, INT64_MAX);
    assert_memory_equal(history, ((int64_t[]){5, -1, INT64_MAX, 0, 9}), sizeof history);
    restore_example_state(archive);
    finish(checkpoint, NULL);
}

TEST(a_diagnostic_may_be_missing_or_unknown) {
    save_example();
    Checkpoint *checkpoint = load();
    assert_false(archive_diagnostic(checkpoint_archive(checkpoint), "cloud", "history"));
    restore_example_state(checkpoint_archive(checkpoint));
    finish(checkpoint, NULL);
}

TEST(state_that_is_missing_unknown_or_misshapen_is_refused_by_name) {
    save_example();
    finish(load(), "(at cloud/state/n)");

    Checkpoint *checkpoint = load();
    archive_section(checkpoint_archive(checkpoint), "mobile", "state");
    assert_int_equal(restore_count(checkpoint_archive(checkpoint), "n"), -1);
    finish(checkpoint, "(at mobile/state)");

    checkpoint = load();
    restore_example_state(checkpoint_archive(checkpoint));
    assert_int_equal(restore_count(checkpoint_archive(checkpoint), "other"), -1);
    finish(checkpoint, "(at cloud/state/other)");

    Archive *archive = checkpoint_archive(checkpoint = load());
    archive_section(archive, "cloud", "state");
    archive->reals(archive, "theta", (double[2]){0}, 2);
    finish(checkpoint, "(at cloud/state/theta)");

    int64_t n = 0;
    archive_section(archive = checkpoint_archive(checkpoint = load()), "cloud", "state");
    archive_integer(archive, "n", &n, 0, 2);
    assert_int_equal(n, 0);
    finish(checkpoint, "(at cloud/state/n)");
}

TEST(rows_are_read_from_where_they_lie_and_come_back_apart) {
    enum { WIDTH = 1000 };
    static double first[WIDTH], second[WIDTH], back[3][WIDTH];
    for (size_t j = 0; j < WIDTH; j++)
        second[j] = -(first[j] = (double)j);
    Checkpoint *checkpoint = checkpoint_gather();
    Archive *archive = checkpoint_archive(checkpoint);
    archive_section(archive, NULL, "loop");
    archive->rows(archive, "rows", (double *[]){second, first}, 2, WIDTH);
    archive->reals(archive, "long", second, WIDTH);
    save(checkpoint);
    archive_section(archive = checkpoint_archive(checkpoint = load()), NULL, "loop");
    archive->reals(archive, "long", back[0], WIDTH);
    archive->rows(archive, "rows", (double *[]){back[2], back[1]}, 2, WIDTH);
    finish(checkpoint, NULL);
    assert_memory_equal(back[0], second, sizeof second);
    assert_memory_equal(back[1], first, sizeof first);
    assert_memory_equal(back[2], second, sizeof second);
}

// Each array holds one number. The system tests have real ones.
static void save_format_1(const char *const names[]) {
    Arena arena = {0};
    Lagloop__Section list = LAGLOOP__SECTION__INIT;
    for (; *names; names++) {
        Lagloop__Array *array = checkpoint_add_array(&arena, &list, *names);
        array->n_integers = 1;
        array->integers = arena_new(&arena, int64_t, 1);
    }
    Lagloop__Checkpoint message = LAGLOOP__CHECKPOINT__INIT;
    message.format = 1;
    message.telemetry_bytes = 77;
    message.n_format_1_arrays = list.n_arrays;
    message.format_1_arrays = list.arrays;
    size_t size = lagloop__checkpoint__get_packed_size(&message);
    uint8_t *bytes = arena_new(&arena, uint8_t, size + SHA256_DIGEST_LENGTH);
    SHA256(bytes, lagloop__checkpoint__pack(&message, bytes), bytes + size);
    FILE *file = fopen(arena_print(&arena, "%s/" CHECKPOINT_FILE, folder), "wb");
    assert_int_equal(fwrite(bytes, size + SHA256_DIGEST_LENGTH, 1, file), 1);
    fclose(file);
    arena_free(&arena);
}

TEST(format_1_of_another_run_is_refused) {
    const char *const *lists[] = {NAMES("n", "stranger"),
                                  NAMES("n", "schedule.stepped", "feed.unanswered", "feed.unseen"),
                                  NAMES("feed.unseen", "feed.unseen", "feed.unseen")};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        Failure failure = {0};
        save_format_1(lists[i]);
        assert_null(checkpoint_load(folder, &TWO, &failure));
        assert_non_null(strstr(failure.message, "does not fit this run"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(state_comes_back_by_name_in_any_order_as_it_was_when_gathered),
        cmocka_unit_test(a_diagnostic_may_be_missing_or_unknown),
        cmocka_unit_test(state_that_is_missing_unknown_or_misshapen_is_refused_by_name),
        cmocka_unit_test(rows_are_read_from_where_they_lie_and_come_back_apart),
        cmocka_unit_test(format_1_of_another_run_is_refused),
    };
    if (!mkdtemp(folder))
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    folder_remove(folder, NAMES(CHECKPOINT_FILE));
    rmdir(folder);
    return failures;
}
