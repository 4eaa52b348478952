#include "equilibria/equilibria.h"

#include "scenarios.h"

#define BISTABLE "'problem': {'type': 'expression', 'f': ['x0 - x0^3']}, "

static Arena arena;
static const Scenario *scenario;

static Equilibria find(const char *keys) {
    scenario = scenario_of(&arena, arena_print(&arena, "'alpha': 0.1, %s", keys));
    return equilibria_find(&arena, scenario);
}

static double component(const Points *points, size_t index, size_t j) {
    assert_in_range(index, 0, points->count - 1);
    return points->items[index] ? points->items[index][j] : 0;
}

TEST(an_affine_root_is_found_in_any_units) {
    Equilibria found = find("'problem': {'type': 'linear', 'A': [[-2, 1e9], [1e-9, -1]], "
                            "'b': [1e9, 2]}, 'cloud': {}");
    assert_int_equal(found.roots.count, 1);
    assert_int_equal(found.free_count, 0);
    assert_false(found.is_shifted);
    assert_near(component(&found.roots, 0, 0), 3e9, 1e-3);
    assert_near(component(&found.roots, 0, 1), 5, 1e-12);
    assert_near(equilibria_scale(&found, 4), 3e9, 1e-3);
    assert_near(equilibria_scale(&found, 1e20), 1e10, 1e-3);
}

TEST(each_equilibrium_has_its_own_jacobian) {
    Equilibria found = find(BISTABLE "'start': 0.1, 'cloud': {}");
    assert_int_equal(found.points.count, 3);
    for (int root = -1; root <= 1; root++) {
        size_t i = points_nearest(&found.points, (double[]){root});
        assert_near(component(&found.points, i, 0), root, 1e-9);
        assert_null(found.tangents[i].reason);
        assert_near(matrix_entry(found.tangents[i].jacobians, 0, 0), 1 - 3 * root * root, 1e-7);
    }
}

TEST(the_field_leads_past_the_nearest_root_if_that_repels) {
    Equilibria found = find(BISTABLE "'start': 0.1, 'cloud': {}");
    assert_near(component(&found.points, found.home, 0), 1, 1e-9);
    size_t next = equilibria_downstream(&found, scenario, found.mean_field, (double[]){-0.01});
    assert_near(component(&found.points, next, 0), -1, 1e-9);

    found = find("'problem': {'type': 'expression', 'f': ['x0^3 - x0']}, 'cloud': {}");
    assert_true(equilibria_downstream(&found, scenario, found.mean_field, (double[]){2}) ==
                NOWHERE);
}

TEST(distance_is_to_a_line_of_roots) {
    // Every theta with x0 - x1 = 1.
    Equilibria found = find("'problem': {'type': 'linear', 'A': [[-1, 1], [3, -3]], "
                            "'b': [1, -3]}, 'cloud': {}");
    assert_int_equal(found.free_count, 1);
    assert_near(fabs(found.basis[0] + found.basis[1]), M_SQRT2, 1e-12);
    assert_near(points_distance(&found.roots, (double[]){101, 100}), 0, 1e-6);
    assert_near(points_distance(&found.roots, (double[]){7, 2}), 4 / M_SQRT2, 1e-9);
}

TEST(a_slow_mode_is_not_a_line_of_roots) {
    Equilibria found = find("'problem': {'type': 'linear', 'A': [[-1, 1e12], [0, -1e-3]]}, "
                            "'cloud': {}");
    assert_int_equal(found.free_count, 0);
    assert_near(points_distance(&found.roots, (double[]){3, 4}), 5, 1e-12);
}

TEST(bias_moves_the_equilibrium_by_gains_and_shares_and_leaves_the_root) {
    // (0.6 - x) + 4 * (1 / 4) * (-0.2 - x) = 0
    Equilibria found = find(DECAY "'mobile': {'noise': {'bias': 0.6}}, 'cloud': {'gain': 4, "
                                  "'noise': {'bias': -0.2}, "
                                  "'delay': {'values': [2, null], 'weights': [1, 3]}}");
    assert_true(found.is_shifted);
    assert_near(component(&found.points, found.home, 0), 0.2, 1e-12);
    assert_near(component(&found.roots, 0, 0), 0, 1e-12);
}

TEST(bias_can_leave_one_equilibrium_of_three) {
    Equilibria found = find(BISTABLE "'cloud': {'noise': {'bias': 6}}");
    assert_int_equal(found.roots.count, 3);
    assert_int_equal(found.points.count, 1);
    assert_near(component(&found.points, 0, 0), 2, 1e-9);
    assert_near(matrix_entry(found.tangents->jacobians, 0, 0), -11, 1e-6);
}

TEST(a_field_with_no_root_says_so) {
    Equilibria found = find("'problem': {'type': 'expression', 'f': ['1 + x0^2']}, 'cloud': {}");
    assert_int_equal(found.roots.count + found.points.count, 0);
    assert_non_null(found.no_root);
    assert_non_null(found.no_equilibrium);
    assert_true(found.home == NOWHERE);
}

TEST(a_root_that_the_search_missed_is_noticed) {
    Equilibria found = find("'problem': {'type': 'expression', 'f': ['-sin(x0)']}, 'cloud': {}");
    assert_false(equilibria_miss_root(&found, scenario, found.mean_field, (double[]){0.1}));
    assert_true(
        equilibria_miss_root(&found, scenario, found.mean_field, (double[]){24690 * M_PI + 0.1}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_affine_root_is_found_in_any_units),
        cmocka_unit_test(each_equilibrium_has_its_own_jacobian),
        cmocka_unit_test(the_field_leads_past_the_nearest_root_if_that_repels),
        cmocka_unit_test(distance_is_to_a_line_of_roots),
        cmocka_unit_test(a_slow_mode_is_not_a_line_of_roots),
        cmocka_unit_test(bias_moves_the_equilibrium_by_gains_and_shares_and_leaves_the_root),
        cmocka_unit_test(bias_can_leave_one_equilibrium_of_three),
        cmocka_unit_test(a_field_with_no_root_says_so),
        cmocka_unit_test(a_root_that_the_search_missed_is_noticed),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
}
