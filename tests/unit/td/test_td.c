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
        cmocka_unit_test(the_listed_moves_are_the_real_ones),
        cmocka_unit_test(two_states_have_the_known_largest_step),
        cmocka_unit_test(other_noise_is_coloured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
