// The chain and the approximators on it.
#include "td/approximator.h"

#include "check.h"

#define FOUR_STATES                                                                                \
    "\"transitions\": [[0.1, 0.2, 0.3, 0.4], [0, 0, 1, 0], [0.97, 0.01, 0, 0.02], [0.25, 0.25, "   \
    "0.25, 0.25]], "

typedef struct {
    Arena arena;
    Chain chain;
    Approximator approximator;
} Parts;

static void read_parts(Parts *parts, const char *keys) {
    *parts = (Parts){0};
    Failure failure;
    Reader reader = {.arena = &parts->arena, .failure = &failure};
    Field field = field_root(
        &reader, value_parse(&parts->arena, arena_print(&parts->arena, "{%s}", keys), &failure));
    parts->chain = chain_read(field);
    parts->approximator = approximator_read(field, &parts->chain, false);
    if (!field_ok(field))
        fail_msg("%s", failure.message);
}

TEST(moves_follow_the_transition_matrix_and_pay_their_own_cost) {
    enum { MOVES = 200000 };
    Parts parts;
    read_parts(&parts, FOUR_STATES "\"features\": [1, 2, 3, 4], \"cost\": [[0, 1, 2, 3], [4, 5, 6, "
                                   "7], [8, 9, 10, 11], [12, 13, 14, 15]]");
    Walker walker = walker_open(&parts.arena, &parts.chain, (Paths){1, 0, .lanes = 1}, 0);
    double counts[16] = {0}, visits[4] = {0}, place = 0, cost;
    for (int64_t k = 0; k < MOVES; k++) {
        size_t from = (size_t)place;
        walker_move(&walker, k, &place, &cost);
        assert_near(cost, 4 * (double)from + place, 0);
        counts[(size_t)cost]++;
        visits[from]++;
    }
    for (size_t i = 0; i < 16; i++) {
        double chance = parts.chain.transitions[i], n = visits[i / 4];
        assert_near(counts[i] / n, chance, 4 * sqrt(chance * (1 - chance) / n));
    }
    arena_free(&parts.arena);
}

TEST(a_snapshot_cannot_lead_outside_the_chain) {
    Parts parts;
    read_parts(&parts, FOUR_STATES "\"features\": [1, 2, 3, 4]");
    Walker walker = walker_open(&parts.arena, &parts.chain, (Paths){1, 0, .lanes = 8}, 0);
    double places[] = {-1, 4, 1e300, NAN, INFINITY, -INFINITY, 3.5, 0}, costs[8];
    walker_move(&walker, 0, places, costs);
    for (size_t lane = 0; lane < 8; lane++)
        assert_in_range((int)places[lane], 0, 3);
    arena_free(&parts.arena);
}

static void check_gradient(Parts *parts, uint64_t *seed) {
    const double h = 1e-5;
    double theta[32], seen[4], value, above, below;
    double place = parts->chain.states ? (double)draw_integer(seed, 0, 3) : draw_real(seed, -2, 2);
    for (size_t j = 0; j < parts->approximator.dimension; j++)
        theta[j] = draw_real(seed, -1.5, 1.5);
    Estimator estimator = estimator_open(&parts->arena, &parts->approximator, 1);
    estimator_observe(&estimator, &place, seen);
    const double *gradient = estimator_gradient(&estimator, theta, seen, &value);
    for (size_t j = 0; j < parts->approximator.dimension; j++) {
        theta[j] += h;
        estimator_value(&estimator, theta, seen, &above);
        theta[j] -= 2 * h;
        estimator_value(&estimator, theta, seen, &below);
        theta[j] += h;
        assert_near(gradient[j], (above - below) / (2 * h), 1e-7);
        assert_near(value, (above + below) / 2, 1e-7);
    }
}

TEST(gradients_match_finite_differences) {
    uint64_t seed = 1;
    for (const char *const *keys =
             NAMES(FOUR_STATES "\"features\": [[1, 2], [0, -1], [3, 1], [0.5, 0]]",
                   FOUR_STATES "\"features\": [[1, 2], [0, -1], [3, 1], [0.5, 0]], \"hidden\": 5",
                   FOUR_STATES "\"value\": [\"x0*x1\", \"tanh(x0)\", \"exp(x2)\", 1]",
                   "\"next\": \"s0/2 + w0\", \"features\": [\"s0\", \"s0^2\", 1], \"hidden\": 3",
                   "\"next\": \"s0/2 + w0\", \"value\": \"x0*sin(x1*s0)\"");
         *keys; keys++) {
        Parts parts;
        read_parts(&parts, *keys);
        for (int trial = 0; trial < 30; trial++)
            check_gradient(&parts, &seed);
        arena_free(&parts.arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(moves_follow_the_transition_matrix_and_pay_their_own_cost),
        cmocka_unit_test(a_snapshot_cannot_lead_outside_the_chain),
        cmocka_unit_test(gradients_match_finite_differences),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
