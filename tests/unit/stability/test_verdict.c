#include "stability/headline.h"

#include "judges.h"
#include "scenarios.h"

#define HALVING DECAY "'alpha': 0.5, 'cloud': {}"
#define DOUBLING DECAY "'alpha': 3, 'cloud': {}"
#define DECREASING "'alpha': {'scale': 50}, 'cloud': {'delay': 9}"
// The slopes are -3 at the root -1, 2 at 0, and -6 at 2.
#define TWO_WELLS "'problem': {'type': 'expression', 'f': ['-(x0 + 1)*x0*(x0 - 2)']}, 'cloud': {}, "

static Arena arena;

// Of ten paths, those that did not diverge settled at the first equilibrium.
static Verdict verdict_of(const char *keys, size_t diverged) {
    Judge judge = judge_of(&arena, keys);
    return judge_verdict(&judge, (PathEnds){10, diverged, (size_t[]){10 - diverged}, false});
}

static Closeness ensemble_with(double mean_square) {
    return (Closeness){FROM_PATHS, 1000, mean_square, .peak_error = NAN, .loss = NAN, .scale = 1};
}

static void assert_headline(Verdict verdict, Closeness closeness, const char *expected) {
    assert_string_equal(headline_make(&arena, &verdict, &closeness), expected);
}

TEST(the_first_kind_that_applies_is_the_verdict) {
    static const struct {
        const char *keys;
        VerdictKind alone, with_divergence;
    } CASES[] = {
        {DOUBLING, VERDICT_UNSTABLE, VERDICT_UNSTABLE},
        {BURSTS, VERDICT_UNSTABLE_IN_MEAN_SQUARE, VERDICT_DIVERGED},
        {HALVING, VERDICT_STABLE, VERDICT_DIVERGED},
        {DECAY "'alpha': 2, 'cloud': {}", VERDICT_NONE, VERDICT_DIVERGED},
        {DECAY DECREASING, VERDICT_STABLE, VERDICT_DIVERGED},
        {"'problem': {'type': 'linear', 'A': [[1]]}, " DECREASING, VERDICT_UNSTABLE,
         VERDICT_DIVERGED},
        {DECAY "'alpha': {'scale': 1, 'power': 2}, 'cloud': {}", VERDICT_NONE, VERDICT_DIVERGED},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Verdict verdict = verdict_of(CASES[i].keys, 0);
        assert_int_equal(verdict.kind, CASES[i].alone);
        assert_true(verdict.kind != VERDICT_NONE || verdict.reason);
        assert_int_equal(verdict_of(CASES[i].keys, 1).kind, CASES[i].with_divergence);
    }
}

TEST(only_a_sampled_mean_square_makes_it_an_estimate) {
    Verdict verdict = verdict_of(BURSTS, 0);
    assert_near(verdict.ruling.rates.mean_square.value, log(2) / 2, 1e-8);
    assert_true(verdict.ruling.rates.growth.error > 0);
    assert_false(verdict_is_estimated(&verdict));
    verdict = verdict_of(
        DECAY "'alpha': 0.2, 'cloud': {'noise': {'relative': 0.5, 'correlation': 0.5}}", 0);
    assert_int_equal(verdict.kind, VERDICT_STABLE);
    assert_true(verdict_is_estimated(&verdict));
}

TEST(the_worst_equilibrium_where_paths_settle_rules) {
    Judge judge = judge_of(&arena, TWO_WELLS "'alpha': 0.4");
    size_t left = points_nearest(&judge.equilibria->points, (double[]){-1});
    size_t right = points_nearest(&judge.equilibria->points, (double[]){2});
    size_t settled[3] = {0};
    settled[left] = 9;
    Verdict verdict = judge_verdict(&judge, (PathEnds){9, 0, settled, false});
    assert_int_equal(verdict.kind, VERDICT_STABLE);
    assert_near(verdict.ruling.rates.growth.value, log(0.2), 1e-6);

    settled[right] = 1;
    verdict = judge_verdict(&judge, (PathEnds){10, 0, settled, false});
    assert_int_equal(verdict.kind, VERDICT_UNSTABLE);
    assert_int_equal(verdict.count, 2);
    assert_int_equal(verdict.ruling.index, right);
    assert_near(verdict.ruling.share, 0.1, 1e-15);
    assert_near(verdict.ruling.rates.growth.value, log(1.4), 1e-6);
    assert_int_equal(judge_verdict(&judge, (PathEnds){10, 0, settled, true}).kind, VERDICT_NONE);
}

TEST(a_path_by_a_saddle_has_not_settled_there) {
    Judge judge = judge_of(&arena, TWO_WELLS "'alpha': 0.1");
    Verdict verdict = judge_verdict(&judge, judge_path(&judge, (double[]){0.01}));
    assert_int_equal(verdict.kind, VERDICT_STABLE);
    assert_near(verdict.ruling.rates.growth.value, log(0.4), 1e-6);
}

TEST(a_line_of_roots_is_judged_by_the_other_modes) {
    Verdict verdict = verdict_of(
        "'problem': {'type': 'linear', 'A': [[-1, 1], [1, -1]]}, 'alpha': 0.25, 'cloud': {}", 0);
    assert_headline(verdict, ensemble_with(NAN),
                    "Stable across the line of roots: growth -0.693 a step, so an error halves "
                    "every 1.0 steps.");
}

TEST(the_headline_says_whether_and_how_close) {
    assert_headline(verdict_of(HALVING, 0), ensemble_with(0.25),
                    "Stable: growth -0.693 a step, so an error halves every 1.0 steps.\n"
                    "The rms error was 0.5 over the second half of 1000 steps.");
    assert_headline(verdict_of(DOUBLING, 10), ensemble_with(NAN),
                    "Unstable: growth +0.693 a step, so an error doubles every 1.0 steps.");
    assert_headline(verdict_of(HALVING, 3), ensemble_with(NAN),
                    "Diverged: 30% of the paths passed the bound, though small errors at the "
                    "equilibrium die out.");
}

TEST(the_headline_qualifies_what_would_mislead) {
    Closeness far = ensemble_with(1e6);
    far.is_unreliable = true;
    assert_headline(verdict_of(HALVING, 0), far,
                    "Stable, but not close: growth -0.693 a step, so an error halves every 1.0 "
                    "steps.\nThe rms error was 1e+03 over the second half of 1000 steps, an "
                    "unreliable mean that a few paths carry.");
    assert_headline(verdict_of(BURSTS, 0), ensemble_with(0.01),
                    "Unstable in mean square: mean-square growth +0.347 a step, so the rms error "
                    "doubles every 2.0 steps.\nThe rms error was 0.1 over the second half of 1000 "
                    "steps, but rarer and larger bursts would raise it without limit.");
    Closeness peaked = ensemble_with(0.01);
    peaked.peak_error = 4e5;
    assert_headline(verdict_of(DECAY DECREASING, 0), peaked,
                    "Stable in the limit, as alpha decreases and the delays cease to matter.\n"
                    "The rms error was 0.1 over the second half of 1000 steps.\n"
                    "The peak error on the way was 4e+05.");
}

TEST(with_no_verdict_the_headline_leads_with_the_loss) {
    Closeness trained = ensemble_with(NAN);
    trained.loss = 0.125;
    Judge judge = judge_of(&arena, DECAY "'alpha': 0.1, 'cloud': {}");
    assert_headline((Verdict){VERDICT_NONE, "it has no Jacobian", .equilibria = judge.equilibria},
                    trained, "The loss ended at 0.125.\nNo verdict: it has no Jacobian.");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_kind_that_applies_is_the_verdict),
        cmocka_unit_test(only_a_sampled_mean_square_makes_it_an_estimate),
        cmocka_unit_test(the_worst_equilibrium_where_paths_settle_rules),
        cmocka_unit_test(a_path_by_a_saddle_has_not_settled_there),
        cmocka_unit_test(a_line_of_roots_is_judged_by_the_other_modes),
        cmocka_unit_test(the_headline_says_whether_and_how_close),
        cmocka_unit_test(the_headline_qualifies_what_would_mislead),
        cmocka_unit_test(with_no_verdict_the_headline_leads_with_the_loss),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
}
