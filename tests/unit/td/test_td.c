// TD's mean field and noise, against known answers and an evaluator's replies.
#include "td/td.h"

#include "replies.h"

#define TWO_STATES                                                                                 \
    "\"discount\": 0.9, \"transitions\": [[0.9, 0.1], [0.1, 0.9]], \"cost\": [1, 0], "             \
    "\"features\": [1, 2]"
// State 0 is never met, and state 3 only at first.
#define FOUR_STATES                                                                                \
    "\"discount\": 0.8, \"transitions\": [[0, 1, 0, 0], [0, 0.3, 0.7, 0], [0, 0.6, 0.4, 0], [0, "  \
    "0.5, 0, 0.5]], \"initial\": 3, \"cost\": [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11], [12, "  \
    "13, 14, 15]], "

// Sutton and Barto's random walk, which pays 1 at its right end.
#define WALK                                                                                       \
    "\"discount\": 1, \"initial\": 2, \"transitions\": [[1, 0, 0, 0, 0], [0.5, 0, 0.5, 0, 0], "    \
    "[0, 0.5, 0, 0.5, 0], [0, 0, 0.5, 0, 0.5], [0, 0, 0, 0, 1]], \"cost\": [0, 0, 0, 0.5, 0], "
#define TWO_STEPS                                                                                  \
    "\"transitions\": [[0, 1, 0], [0, 0, 1], [0, 0, 1]], \"features\": [[1, 0], [0, 1], [7, 7]], "

static void open_td(Subject *subject, const char *keys, double lambda) {
    Arena scratch = {0};
    subject_open(subject, &TD_PROBLEM, arena_print(&scratch, "%s, \"lambda\": %g", keys, lambda),
                 "");
    assert_null(subject->mean_field.reason);
    arena_free(&scratch);
}

// One of Newton's steps from 0, since the mean is affine.
static const double *fixed_point(Subject *subject) {
    double *theta = arena_doubles(&subject->arena, subject->p);
    Matrix jacobian =
        mean_field_jacobian(&subject->mean_field, &subject->model, theta, &subject->arena);
    memcpy(theta, subject_mean(subject, theta), subject->p * sizeof *theta);
    assert_true(
        eliminate((LinearSystem){subject->p, 1, (double *)jacobian.columns, .sides = theta}) > 0);
    for (size_t j = 0; j < subject->p; j++)
        theta[j] *= -1;
    return theta;
}

// By P's two modes, (1, 1) with the eigenvalue 1 and (1, -1) with 0.8. The features have the parts
// 1.5 and -0.5 in them, and the costs 0.5 and 0.5.
TEST(the_mean_vanishes_at_the_fixed_point_for_every_lambda) {
    for (int tenths = 0; tenths <= 10; tenths++) {
        double lambda = tenths / 10., even = 1 / (1 - 0.9 * lambda), odd = 1 / (1 - 0.72 * lambda);
        Subject subject;
        open_td(&subject, TWO_STATES, lambda);
        double theta = *fixed_point(&subject);
        assert_near(theta, (0.75 * even - 0.25 * odd) / (2.25 * 0.1 * even + 0.25 * 0.28 * odd),
                    1e-9);
        if (tenths % 10 == 0)
            assert_near(theta, tenths ? 2.643 : 1.6949, tenths ? 5e-4 : 5e-5);
        arena_free(&subject.arena);
    }
}

TEST(episodes_end_at_their_cost_to_go) {
    const struct {
        const char *keys;
        double theta[2];
    } cases[] = {{TWO_STEPS "\"discount\": 0.9, \"cost\": [1, 1, 0]", {1.9, 1}},
                 {TWO_STEPS "\"discount\": 1, \"cost\": 1", {2, 1}},
                 {WALK "\"features\": [\"s0 - 2\", 1]", {0.25, 0.5}},
                 // States 2 and 3 would go round for ever, but are never met.
                 {"\"transitions\": [[0.75, 0, 0, 0, 0.25], [1, 0, 0, 0, 0], [0, 0, 0, 1, 0], [0, "
                  "0, 1, 0, 0], [0, 0, 0, 0, 1]], \"initial\": 1, \"discount\": 1, \"cost\": 1, "
                  "\"features\": [1, \"s0\"]",
                  {4, 1}}};
    for (size_t i = 0; i < 3 * COUNT_OF(cases); i++) {
        Subject subject;
        open_td(&subject, cases[i / 3].keys, (double)(i % 3) / 2);
        const double *theta = fixed_point(&subject);
        for (size_t j = 0; j < 2; j++)
            assert_near(theta[j], cases[i / 3].theta[j], 1e-9);
        assert_near(mean_field_score(&subject.mean_field, theta).loss, 0, 1e-17);
        arena_free(&subject.arena);
    }
}

// A walk spends half its moves in the middle, and is worth 1/4, 1/2 and 3/4.
TEST(the_loss_weighs_states_by_their_visits) {
    Subject subject;
    open_td(&subject, WALK "\"features\": \"1\"", 0);
    assert_near(mean_field_score(&subject.mean_field, &(double){0}).loss,
                (1. / 64 + 1. / 8 + 9. / 64) / 2, 1e-15);
    arena_free(&subject.arena);
}

// The standard error comes from the means of long blocks.
TEST(the_mean_is_that_of_the_replies) {
    enum { BLOCKS = 50, LENGTH = 1000 };
    const double theta[] = {0.8, -0.6};
    const char *const *problems =
        NAMES(FOUR_STATES "\"features\": [\"1\", \"s0^2\"]", WALK "\"features\": [1, \"s0^2\"]",
              WALK "\"value\": \"x0*sin(x1*s0) + 1/s0\"");
    for (size_t i = 0; problems[i / 3]; i++) {
        Subject subject;
        open_td(&subject, problems[i / 3], (double)(i % 3) / 2);
        const double *y = subject_replies(&subject, theta, (size_t)BLOCKS * LENGTH),
                     *f = subject_mean(&subject, theta);
        for (size_t j = 0; j < 2; j++) {
            double mean = 0, square = 0;
            for (size_t block = 0; block < BLOCKS; block++) {
                double own = 0;
                for (size_t k = block * LENGTH; k < (block + 1) * LENGTH; k++)
                    own += y[2 * k + j] / LENGTH;
                mean += own / BLOCKS;
                square += own * own / BLOCKS;
            }
            assert_near(f[j], mean, 4 * sqrt((square - mean * mean) / BLOCKS));
        }
        arena_free(&subject.arena);
    }
}

static bool is_reply(const NoiseMove *move, const double *e, const double *y) {
    return fabs(move->offset[0] + move->jacobian[0] * e[0] + move->jacobian[2] * e[1] - y[0]) <
               1e-12 &&
           fabs(move->offset[1] + move->jacobian[1] * e[0] + move->jacobian[3] * e[1] - y[1]) <
               1e-12;
}

// Follows the listed chain by the replies alone.
static void check_moves(const char *problem, size_t states) {
    enum { COUNT = 20000, MOST = 16 };
    Subject subject;
    subject_open(&subject, &TD_PROBLEM, problem, "");
    ReplyNoise noise = subject_noise(&subject, (double[]){0.3, -0.7});
    assert_true(noise.memory == NOISE_MARKOV && noise.multiplies && noise.move_count <= MOST);
    assert_int_equal(noise.state_count, states);
    const double *y = subject_replies(&subject, (double[]){1.3, 1.4}, COUNT);
    double visits[MOST] = {0}, taken[MOST] = {0};
    for (size_t k = 0, place = noise.initial; k < COUNT; k++) {
        size_t m = 0;
        while (m < noise.move_count && !(noise.moves[m].from == place &&
                                         is_reply(&noise.moves[m], (double[]){1, 2.1}, y + 2 * k)))
            m++;
        assert_true(m < noise.move_count);
        visits[place]++;
        taken[m]++;
        place = noise.moves[m].to;
    }
    for (size_t m = 0; m < noise.move_count; m++) {
        double chance = noise.moves[m].chance, n = visits[noise.moves[m].from];
        assert_near(taken[m] / n, chance, 4 * sqrt(chance * (1 - chance) / n));
    }
    arena_free(&subject.arena);
}

TEST(the_listed_moves_are_the_real_ones) {
    check_moves(FOUR_STATES "\"features\": [[9, 9], [1, 2], [-1, 0.5], [3, 1]]", 3);
    check_moves(FOUR_STATES "\"features\": [\"1\", \"s0^2\"]", 3);
    check_moves(WALK "\"features\": [\"1\", \"s0^2\"]", 3);
    check_moves(TWO_STEPS "\"discount\": 0.9, \"cost\": 1", 2);
}

// The radius of the map from one step's E[e^2; state] to the next one's.
static double mean_square_radius(const ReplyNoise *noise, double alpha) {
    double m[2][2] = {0};
    for (const NoiseMove *move = noise->moves; move < noise->moves + noise->move_count; move++)
        m[move->to][move->from] += move->chance * pow(1 + alpha * *move->jacobian, 2);
    return (m[0][0] + m[1][1] + sqrt(pow(m[0][0] - m[1][1], 2) + 4 * m[0][1] * m[1][0])) / 2;
}

TEST(two_states_have_the_known_largest_step) {
    Subject subject;
    subject_open(&subject, &TD_PROBLEM, TWO_STATES, "");
    ReplyNoise noise = subject_noise(&subject, &(double){0});
    assert_true(mean_square_radius(&noise, 1.585) < 1 && mean_square_radius(&noise, 1.587) > 1);
    arena_free(&subject.arena);
}

TEST(other_noise_is_coloured) {
    for (const char *const *problem =
             NAMES(TWO_STATES ", \"lambda\": 0.5", TWO_STATES ", \"hidden\": 1",
                   FOUR_STATES "\"value\": \"tanh(x0*s0)\"",
                   "\"discount\": 0.9, \"next\": \"s0/2 + w0\", \"features\": \"s0\"");
         *problem; problem++) {
        Subject subject;
        subject_open(&subject, &TD_PROBLEM, *problem, "");
        ReplyNoise noise = subject_noise(&subject, (double[4]){1});
        assert_true(noise.memory == NOISE_COLOURED && noise.multiplies && noise.reason);
        arena_free(&subject.arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_mean_vanishes_at_the_fixed_point_for_every_lambda),
        cmocka_unit_test(episodes_end_at_their_cost_to_go),
        cmocka_unit_test(the_loss_weighs_states_by_their_visits),
        cmocka_unit_test(the_mean_is_that_of_the_replies),
        cmocka_unit_test(the_listed_moves_are_the_real_ones),
        cmocka_unit_test(two_states_have_the_known_largest_step),
        cmocka_unit_test(other_noise_is_coloured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
