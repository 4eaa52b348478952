#include "scenarios.h"
#include "tune/tune.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    Arena arena;
    size_t allowed; // trials, after which it is cancelled
    atomic_size_t done;
    const Tuning *tuning;
} Job;

static void count(void *job, size_t done, size_t all) {
    (void)all;
    ((Job *)job)->done = done;
}

static bool is_spent(void *context) {
    Job *job = context;
    return job->done >= job->allowed;
}

static void *work(void *context) {
    Job *job = context;
    TuneOptions options = {
        scenario_of(&job->arena, DECAY "'alpha': 1, 'cloud': {'delay': 3}")->json,
        {.name = "test"},
        &(KeyRange){"alpha", 0, 1, false},
        .free_count = 1,
        .objective = FOR_GROWTH,
        .threads = 2,
        .cancel = &(Cancel){is_spent, job},
        .progress = count,
        .context = job};
    job->tuning = tune_run(&job->arena, &options, &(Failure){0});
    return NULL;
}

TEST(searches_run_side_by_side_and_one_is_cancelled) {
    Job jobs[2] = {{.allowed = SIZE_MAX}, {.allowed = 50}};
    pthread_t threads[2];
    for (size_t i = 0; i < 2; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, work, &jobs[i]), 0);
    for (size_t i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    const Tuning *whole = jobs[0].tuning, *cut = jobs[1].tuning;
    assert_near(whole->best.values[0], 27.0 / 256, 1e-5);
    assert_near(whole->margins->ends[1], 2 * sin(M_PI / 14), 1e-6);
    assert_true(!whole->is_interrupted && whole->check);

    assert_true(cut->is_interrupted && !cut->check && !cut->margins);
    assert_in_range(cut->trials, 50, 55);
    assert_int_equal(cut->best.trial.kind, VERDICT_STABLE);
    assert_true(cut->best.values[0] < 2 * sin(M_PI / 14));
    for (size_t i = 0; i < 2; i++)
        arena_free(&jobs[i].arena);
}

TEST(variants_share_what_their_keys_leave_alone) {
    Arena arena = {0};
    const Scenario *given =
        scenario_of(&arena, "'problem': {'type': 'linear', 'A': -1, 'b': 1}, 'alpha': 0.1, "
                            "'cloud': {'delay': {'uniform': [0, 3]}}");
    Variants *variants = variants_open(&arena, given->json, "test", NULL, &(Failure){0});
    variants->keys =
        (Key[]){{.path = "alpha"}, {.path = "cloud.delay.uniform.1"}, {.path = "problem.b"}};
    variants->key_count = 3;
    for (size_t i = 0; i < 3; i++) {
        double values[] = {NAN, NAN, NAN};
        values[i] = 2;
        Variant variant;
        assert_true(
            variants_judge(&arena, variants, values, VERDICT_EFFORT, &variant, &(Failure){0}));
        const double *root = variant.judge.equilibria->roots.items[0];
        assert_int_equal(variant.judge.delays.laws == variants->delays->laws, i != 1);
        assert_int_equal(root == variants->equilibria.roots.items[0], i != 2);
        assert_near(fabs(*root), i == 2 ? 2 : 1, 1e-12);
    }
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(searches_run_side_by_side_and_one_is_cancelled),
        cmocka_unit_test(variants_share_what_their_keys_leave_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
