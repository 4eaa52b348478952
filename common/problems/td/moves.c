#include "td/moves.h"

// [state][dimension]
static const double *list_features(Arena *arena, const Approximator *approximator) {
    size_t states = approximator->chain->states, p = approximator->dimension;
    double *features = arena_doubles(arena, states * p);
    Estimator estimator = estimator_open(arena, approximator, 1);
    for (size_t i = 0; i < states; i++)
        estimator_observe(&estimator, &(double){(double)i}, features + i * p);
    return features;
}

static size_t count_moves(const Chain *chain, const Reach *reach) {
    size_t count = 0;
    for (size_t at = 0; at < reach->count; at++)
        for (size_t j = 0; j < chain->states; j++)
            count += chain->transitions[reach->states[at] * chain->states + j] > 0;
    return count;
}

// The reply is (cost + (discount * next - own)' theta) own, for the two states' features.
static NoiseMove reply_on(Arena *arena, size_t p, const double *own, const double *next,
                          double discount, double cost, const double *theta) {
    double *offset = arena_doubles(arena, p + p * p), *jacobian = offset + p, difference = cost;
    for (size_t j = 0; j < p; j++) {
        double slope = discount * next[j] - own[j];
        difference += slope * theta[j];
        for (size_t i = 0; i < p; i++)
            jacobian[j * p + i] = slope * own[i];
    }
    for (size_t i = 0; i < p; i++)
        offset[i] = difference * own[i];
    return (NoiseMove){.offset = offset, .jacobian = jacobian};
}

static const NoiseMove *list_moves(Arena *arena, const Approximator *approximator,
                                   const Reach *reach, double discount, const double *theta) {
    const Chain *chain = approximator->chain;
    size_t n = chain->states, p = approximator->dimension;
    const double *features = list_features(arena, approximator), *nothing = arena_doubles(arena, p);
    NoiseMove *moves = arena_new(arena, NoiseMove, count_moves(chain, reach)), *move = moves;
    for (size_t at = 0; at < reach->count; at++)
        for (size_t j = 0, i = reach->states[at]; j < n; j++) {
            if (chain->transitions[i * n + j] == 0)
                continue;
            *move = reply_on(arena, p, features + i * p,
                             chain_ends_at(chain, j) ? nothing : features + j * p, discount,
                             chain_cost(chain, i, j), theta);
            move->from = at;
            move->to = reach->places[j];
            move++->chance = chain->transitions[i * n + j];
        }
    return moves;
}

ReplyNoise moves_noise(Arena *arena, const Approximator *approximator, double discount,
                       const double *theta) {
    Reach reach = chain_reach(arena, approximator->chain);
    size_t p = approximator->dimension, count = count_moves(approximator->chain, &reach);
    if (count * (p + p * p + sizeof(NoiseMove) / sizeof(double)) > LARGEST_REPLY_NOISE)
        return reply_noise_coloured(true, "the chain has too many moves and features for its noise "
                                          "to be worked out: use simulate");
    return (ReplyNoise){.memory = NOISE_MARKOV,
                        .multiplies = true,
                        .moves = list_moves(arena, approximator, &reach, discount, theta),
                        .move_count = count,
                        .state_count = reach.count};
}
