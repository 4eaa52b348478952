#include "lifted.h"

#include <math.h>

typedef struct {
    double at[LIFTED_STATES][LIFTED_SIZE][LIFTED_SIZE];
} ByState;

static ByState step_matrices(const RandomLoop *loop) {
    const DelayLaw *law = &loop->terms[1].law;
    int p = loop->dimension;
    ByState a = {0};
    for (size_t s = 0; s < law->states; s++) {
        for (int i = 0; i < LIFTED_SIZE; i++)
            a.at[s][i][i < p ? i : i - p] = 1;
        for (int term = 0; term < 2; term++) {
            int64_t delay = term ? law->delays[s] : 0;
            for (int k = 0; delay != NO_REPLY && k < p * p; k++)
                a.at[s][k % p][delay * p + k / p] +=
                    loop->alpha.scale * loop->terms[term].matrix[k];
        }
    }
    return a;
}

static ByState step(const RandomLoop *loop, const ByState *a, const ByState *now, double variance) {
    const DelayLaw *law = &loop->terms[1].law;
    ByState half = {0}, next = {0};
    for (size_t s = 0; s < law->states; s++) {
        for (int i = 0; i < LIFTED_SIZE; i++)
            for (int j = 0; j < LIFTED_SIZE; j++)
                for (int k = 0; k < LIFTED_SIZE; k++)
                    half.at[s][i][j] += a->at[s][i][k] * now->at[s][k][j];
        for (int i = 0; i < LIFTED_SIZE; i++)
            for (int j = 0; j < LIFTED_SIZE; j++) {
                double moved = i == j && i < loop->dimension
                                   ? law->chances[s] * pow(loop->alpha.scale, 2) * variance
                                   : 0;
                for (int k = 0; k < LIFTED_SIZE; k++)
                    moved += half.at[s][i][k] * a->at[s][j][k];
                for (size_t to = 0; to < law->states; to++)
                    next.at[to][i][j] +=
                        moved * (law->kind == LAW_MARKOV ? law->transitions[s * law->states + to]
                                                         : law->chances[to]);
            }
    }
    return next;
}

static ByState start(const RandomLoop *loop) {
    const DelayLaw *law = &loop->terms[1].law;
    ByState moments = {0};
    for (size_t s = 0; s < law->states; s++)
        for (int i = 0; i < LIFTED_SIZE; i++)
            for (int j = 0; j < LIFTED_SIZE; j++)
                moments.at[s][i][j] = law->chances[s] * loop->start[i % loop->dimension] *
                                      loop->start[j % loop->dimension];
    return moments;
}

static double square_of(const ByState *moments, int dimension) {
    double sum = 0;
    for (int s = 0; s < LIFTED_STATES; s++)
        for (int i = 0; i < dimension; i++)
            sum += moments->at[s][i][i];
    return sum;
}

void lifted_follow(const RandomLoop *loop, double variance, double *squares) {
    ByState a = step_matrices(loop), moments = start(loop);
    for (int64_t n = 0; n <= loop->steps; n++) {
        squares[n] = square_of(&moments, loop->dimension);
        moments = step(loop, &a, &moments, variance);
    }
}

double lifted_growth(const RandomLoop *loop) {
    ByState a = step_matrices(loop), moments = start(loop);
    double factor = NAN;
    for (int n = 0; n < 3000; n++) {
        moments = step(loop, &a, &moments, 0);
        factor = square_of(&moments, loop->dimension);
        for (int s = 0; s < LIFTED_STATES; s++)
            for (int k = 0; k < LIFTED_SIZE * LIFTED_SIZE; k++)
                moments.at[s][k / LIFTED_SIZE][k % LIFTED_SIZE] /= factor;
    }
    return log(factor) / 2;
}
