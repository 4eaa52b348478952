#include "stability/noisy_loop.h"

#include "analysis/dense.h"
#include "analysis/real_matrix.h"
#include "loop/start.h"

#include <string.h>

enum { START, SHIFT, POINT, FIRST_OFFSET };

// The context of one evaluator's WhiteNoise.
typedef struct {
    const Linearisation *linearisation;
    size_t evaluator;
    NoiseCovariances covariances;
    const double *point; // size x columns, or NULL
    int columns;
    double *second, *first, *scatter, *work; // in the problem's own coordinates
} White;

// The columns of the gain.
static int inputs_of(const Linearisation *linearisation) {
    return (int)(linearisation->scenario->problem->dimension / linearisation->copies);
}

// factor * gain * middle * gain' + base, where a `middle` of NULL is the identity.
static const double *add_after_gain(Arena *arena, const Linearisation *linearisation, size_t i,
                                    double factor, const double *middle, const double *base) {
    int size = linearisation->size, p = inputs_of(linearisation);
    if (factor == 0)
        return base;
    double *scaled = arena_doubles(arena, (size_t)p * p);
    for (int k = 0; k < p * p; k++)
        scaled[k] =
            factor * (double)linearisation->copies * (middle ? middle[k] : k % (p + 1) == 0);
    double *sum = vector_difference(arena, base, NULL, (size_t)size * size);
    dense_add_congruent(size, p, linearisation->gains[i], scaled,
                        arena_doubles(arena, (size_t)size * p), sum);
    return sum;
}

NoiseCovariances noisy_loop_covariances(Arena *arena, const Linearisation *linearisation,
                                        size_t evaluator) {
    const Problem *problem = linearisation->scenario->evaluators[evaluator].model.problem;
    const Noise *added = &linearisation->scenario->evaluators[evaluator].model.noise;
    const ReplyNoise *own = &linearisation->noises[evaluator];
    NoiseCovariances result = {0};
    const double **of_problem = own->memory == NOISE_AR1 ? &result.correlated : &result.white;
    const double **of_scenario = added->correlation != 0 ? &result.correlated : &result.white;
    *of_problem = add_after_gain(arena, linearisation, evaluator, own->covariance != NULL,
                                 own->covariance, NULL);
    double deviation = problem->noise_inputs ? 0
                       : linearisation->point
                           ? noise_deviation(added, linearisation->point, problem->dimension)
                           : added->std;
    *of_scenario =
        add_after_gain(arena, linearisation, evaluator, deviation * deviation, NULL, *of_scenario);
    result.relative = add_after_gain(arena, linearisation, evaluator,
                                     added->relative * added->relative, own->sensitivity, NULL);
    return result;
}

static void add_scatter(const White *white, const double *second, const double *first,
                        double *sum) {
    const Linearisation *linearisation = white->linearisation;
    const ReplyNoise *own = &linearisation->noises[white->evaluator];
    const Matrix *gain = &linearisation->scenario->evaluators[white->evaluator].gain;
    int size = linearisation->size, p = inputs_of(linearisation);
    size_t bytes = (size_t)p * p * sizeof *sum;
    if (linearisation->basis) {
        dense_add_congruent(p, size, linearisation->basis, second, white->work,
                            memset(white->second, 0, bytes));
        if (first)
            dense_multiply(p, size, 1, linearisation->basis, first, white->first);
        second = white->second;
        first = first ? white->first : NULL;
    }
    own->add_scatter(own->context, second, first, memset(white->scatter, 0, bytes));
    if (linearisation->basis || gain->columns)
        dense_add_congruent(size, p, linearisation->gains[white->evaluator], white->scatter,
                            white->work, sum);
    else
        for (int k = 0; k < p * p; k++)
            sum[k] += gain->scale * gain->scale * white->scatter[k];
}

static void add_white(void *context, const double *second, const double *first, double mass,
                      double *sum) {
    const White *white = context;
    int size = white->linearisation->size;
    double excess = 0; // of E|theta|^2 over its value at the equilibrium
    for (int j = 0; j < size; j++)
        excess += second[j * size + j];
    for (int k = 0; first && white->point && k < size * white->columns; k++)
        excess += 2 * white->point[k] * first[k];
    for (int k = 0; white->covariances.white && k < size * size; k++)
        sum[k] += mass * white->covariances.white[k];
    for (int k = 0; white->covariances.relative && k < size * size; k++)
        sum[k] += excess * white->covariances.relative[k];
    if (white->linearisation->noises[white->evaluator].add_scatter)
        add_scatter(white, second, first, sum);
}

static WhiteNoise white_noise(Arena *arena, White white) {
    const ReplyNoise *own = &white.linearisation->noises[white.evaluator];
    size_t p = (size_t)inputs_of(white.linearisation);
    bool multiplies = white.covariances.relative || own->add_scatter;
    if (!multiplies && !white.covariances.white)
        return (WhiteNoise){0};
    double cost = (double)(p * p);
    if (own->add_scatter) {
        white.first = arena_doubles(arena, p);
        white.second = arena_doubles(arena, p * p);
        white.scatter = arena_doubles(arena, p * p);
        white.work = arena_doubles(arena, p * p);
        cost += own->cost / 4 + dense_product_cost((double)p, (double)p, (double)p);
    }
    return (WhiteNoise){add_white, arena_copy(arena, &white, sizeof white), cost, multiplies};
}

// The moves after the gain, with the scenario's bias.
static const NoiseMove *moves_of(Arena *arena, const Linearisation *linearisation, size_t i) {
    const ReplyNoise *own = &linearisation->noises[i];
    const double *bias = linearisation->scenario->evaluators[i].model.noise.bias;
    int size = linearisation->size, p = inputs_of(linearisation);
    NoiseMove *moves = arena_copy(arena, own->moves, own->move_count * sizeof *moves);
    double *reply = arena_doubles(arena, (size_t)p), *image = arena_doubles(arena, (size_t)p * p);
    for (NoiseMove *move = moves; move < moves + own->move_count; move++) {
        double *offset = arena_doubles(arena, (size_t)size);
        double *matrix = arena_doubles(arena, (size_t)size * size);
        for (int j = 0; j < p; j++)
            reply[j] = move->offset[j] + (bias ? bias[j] : 0);
        if (linearisation->basis)
            dense_multiply(p, p, size, move->jacobian, linearisation->basis, image);
        dense_multiply(size, p, 1, linearisation->gains[i], reply, offset);
        dense_multiply(size, p, size, linearisation->gains[i],
                       linearisation->basis ? image : move->jacobian, matrix);
        move->offset = offset;
        move->jacobian = matrix;
    }
    return moves;
}

static const bool *moved_components(Arena *arena, const Linearisation *linearisation, size_t i) {
    int size = linearisation->size;
    bool *is_moved = arena_new(arena, bool, (size_t)size);
    for (int k = 0; k < size * inputs_of(linearisation); k++)
        is_moved[k % size] |= linearisation->gains[i][k] != 0;
    return is_moved;
}

// Copies of a scalar loop need only the inner products of their vectors, which their coordinates
// in a basis of their own span keep. Returns how many those are.
static int shorten(Arena *arena, const double **vectors, size_t total, size_t p) {
    double **basis = arena_new(arena, double *, total);
    int count = 0;
    for (const double **vector = vectors; vector < vectors + total; vector++) {
        if (!*vector)
            continue;
        double *rest = vector_difference(arena, *vector, NULL, p);
        double *coordinates = arena_doubles(arena, min_size(total, p + 1)),
               whole = sum_of_squares(rest, p);
        for (int k = 0; k < count; k++) {
            for (size_t j = 0; j < p; j++)
                coordinates[k] += basis[k][j] * rest[j];
            for (size_t j = 0; j < p; j++)
                rest[j] -= coordinates[k] * basis[k][j];
        }
        double left = sum_of_squares(rest, p);
        if (left > 1e-20 * whole) {
            coordinates[count] = sqrt(left);
            for (size_t j = 0; j < p; j++)
                rest[j] /= coordinates[count];
            basis[count++] = rest;
        }
        *vector = coordinates;
    }
    return count ? count : 1;
}

// Returns the count of columns.
static int find_vectors(Arena *arena, const Linearisation *linearisation, const double **vectors) {
    const Scenario *scenario = linearisation->scenario;
    size_t p = scenario->problem->dimension;
    vectors[START] = vector_difference(arena, start_mean(arena, scenario), linearisation->point, p);
    vectors[SHIFT] = linearisation_shift(arena, linearisation);
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        vectors[FIRST_OFFSET + i] = linearisation_offset(arena, linearisation, i);
        if (scenario->evaluators[i].model.noise.relative > 0)
            vectors[POINT] = linearisation->point;
    }
    size_t count = FIRST_OFFSET + scenario->evaluator_count;
    for (size_t k = 0; k < count; k++)
        vectors[k] = linearisation_reduce(arena, linearisation, vectors[k]);
    return linearisation->copies > 1 ? shorten(arena, vectors, count, p) : 1;
}

static const char *check_closed(const Linearisation *linearisation, bool is_homogeneous) {
    const Scenario *scenario = linearisation->scenario;
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        const ReplyNoise *own = &linearisation->noises[i];
        const Noise *added = &scenario->evaluators[i].model.noise;
        bool matters = own->multiplies || !is_homogeneous;
        if (added->relative > 0 && added->correlation != 0)
            return "noise that is both relative and correlated has no exact second moments";
        if (own->memory == NOISE_COLOURED && matters)
            return own->reason;
    }
    return linearisation_leaks(linearisation) ? "noise grows along the line of roots" : NULL;
}

const char *noisy_loop_make(Arena *arena, const Linearisation *linearisation, const DelayLaw *laws,
                            bool is_homogeneous, RandomLoop *loop) {
    const Scenario *scenario = linearisation->scenario;
    const char *reason = check_closed(linearisation, is_homogeneous);
    if (reason)
        return reason;
    const double **vectors =
        arena_new(arena, const double *, FIRST_OFFSET + scenario->evaluator_count);
    RandomTerm *terms = arena_new(arena, RandomTerm, scenario->evaluator_count);
    double spread = scenario->start.vector ? 0 : scenario->start.high - scenario->start.low;
    int columns = is_homogeneous ? 1 : find_vectors(arena, linearisation, vectors);
    *loop = (RandomLoop){.dimension = linearisation->size,
                         .columns = columns,
                         .term_count = (int)scenario->evaluator_count,
                         .terms = terms,
                         .alpha = scenario->alpha,
                         .steps = scenario->steps,
                         .start = vectors[START],
                         .start_variance = (double)linearisation->copies * spread * spread / 12,
                         .shift = vectors[SHIFT],
                         .needs_mean = vectors[SHIFT] || vectors[POINT]};
    for (size_t i = 0; i < scenario->evaluator_count; i++) {
        const ReplyNoise *own = &linearisation->noises[i];
        White white = {linearisation, i, noisy_loop_covariances(arena, linearisation, i),
                       vectors[POINT], .columns = columns};
        terms[i] = (RandomTerm){.matrix = linearisation->matrices[i],
                                .offset = vectors[FIRST_OFFSET + i],
                                .is_moved = moved_components(arena, linearisation, i),
                                .white = white_noise(arena, white),
                                .correlated = white.covariances.correlated,
                                .correlation = scenario->evaluators[i].model.noise.correlation,
                                .law = laws[i]};
        if (own->memory == NOISE_MARKOV && (own->multiplies || !is_homogeneous)) {
            terms[i].moves = moves_of(arena, linearisation, i);
            terms[i].move_count = own->move_count;
            terms[i].state_count = own->state_count;
            terms[i].initial_state = own->initial;
        }
        loop->needs_mean |= terms[i].offset || terms[i].moves || own->add_scatter;
    }
    return NULL;
}
