#include "stability/noisy_loop.h"

#include "analysis/dense.h"
#include "analysis/real_matrix.h"
#include "formula/weight.h"
#include "loop/device.h"
#include "loop/start.h"
#include "stability/deviations.h"

#include <string.h>

enum { MAX_JOINT_MODES = 64, MAX_JOINT_SIZE = 48 };
enum { START, SHIFT, POINT, FIRST_OFFSET };

// The context of one term's WhiteNoise.
typedef struct {
    const Linearisation *linearisation;
    const LinearGroup *group;
    NoiseCovariances covariances;
    const double *point; // size x columns, or NULL
    int columns;
    double *second, *first, *scatter, *work; // in the problem's own coordinates
} White;

// factor * gain * middle * gain' + base, where a `middle` of NULL is the identity.
static const double *add_after_gain(Arena *arena, const Linearisation *linearisation,
                                    const LinearGroup *group, double factor, const double *middle,
                                    const double *base) {
    int size = linearisation->size, p = linearisation->inputs;
    if (factor == 0)
        return base;
    double *scaled = arena_doubles(arena, (size_t)p * p);
    for (int k = 0; k < p * p; k++)
        scaled[k] =
            factor * (double)linearisation->components * (middle ? middle[k] : k % (p + 1) == 0);
    double *sum = vector_difference(arena, base, NULL, (size_t)size * size);
    dense_add_congruent(size, p, group->gain_entries, scaled,
                        arena_doubles(arena, (size_t)size * p), sum);
    return sum;
}

NoiseCovariances noisy_loop_covariances(Arena *arena, const Linearisation *linearisation,
                                        const LinearGroup *group) {
    const Problem *problem = group->plan->model.problem;
    const Noise *added = &group->added;
    const ReplyNoise *own = &group->own;
    double count = (double)group->count;
    NoiseCovariances result = {0};
    const double **of_problem = own->memory == NOISE_AR1 ? &result.correlated : &result.white;
    const double **of_scenario = added->correlation != 0 ? &result.correlated : &result.white;
    *of_problem =
        add_after_gain(arena, linearisation, group, own->covariance != NULL, own->covariance, NULL);
    double deviation = problem->noise_inputs ? 0
                       : linearisation->point
                           ? noise_deviation(added, linearisation->point, problem->dimension)
                           : added->std;
    *of_scenario = add_after_gain(arena, linearisation, group, count * deviation * deviation, NULL,
                                  *of_scenario);
    result.relative =
        add_after_gain(arena, linearisation, group, count * added->relative * added->relative,
                       own->sensitivity, NULL);
    return result;
}

static void add_scatter(const White *white, const double *second, const double *first,
                        double *sum) {
    const Linearisation *linearisation = white->linearisation;
    const ReplyNoise *own = &white->group->own;
    const Matrix *gain = &white->group->gain;
    int size = linearisation->size, p = linearisation->inputs;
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
        dense_add_congruent(size, p, white->group->gain_entries, white->scatter, white->work, sum);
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
    if (white->group->own.add_scatter)
        add_scatter(white, second, first, sum);
}

static WhiteNoise white_noise(Arena *arena, White white) {
    const ReplyNoise *own = &white.group->own;
    size_t p = (size_t)white.linearisation->inputs;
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
static const NoiseMove *moves_of(Arena *arena, const Linearisation *linearisation,
                                 const LinearGroup *group) {
    const ReplyNoise *own = &group->own;
    const double *bias = group->added.bias;
    int size = linearisation->size, p = linearisation->inputs;
    NoiseMove *moves = arena_copy(arena, own->moves, own->move_count * sizeof *moves);
    double *reply = arena_doubles(arena, (size_t)p), *image = arena_doubles(arena, (size_t)p * p);
    for (NoiseMove *move = moves; move < moves + own->move_count; move++) {
        double *offset = arena_doubles(arena, (size_t)size);
        double *matrix = arena_doubles(arena, (size_t)size * size);
        for (int j = 0; j < p; j++)
            reply[j] = move->offset[j] + (bias ? bias[j] : 0);
        if (linearisation->basis)
            dense_multiply(p, p, size, move->jacobian, linearisation->basis, image);
        dense_multiply(size, p, 1, group->gain_entries, reply, offset);
        dense_multiply(size, p, size, group->gain_entries,
                       linearisation->basis ? image : move->jacobian, matrix);
        move->offset = offset;
        move->jacobian = matrix;
    }
    return moves;
}

static const bool *moved_components(Arena *arena, const Linearisation *linearisation,
                                    const LinearGroup *group) {
    int size = linearisation->size;
    bool *is_moved = arena_new(arena, bool, (size_t)size);
    for (int k = 0; k < size * linearisation->inputs; k++)
        is_moved[k % size] |= group->gain_entries[k] != 0;
    return is_moved;
}

// The components of a scalar loop need only the inner products of their vectors, which their
// coordinates in a basis of their own span keep. Returns how many those are.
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

// The sums of copies that are the loop's terms.
typedef struct {
    const LinearGroup **items;
    size_t count;
} Parts;

// Returns the count of columns.
static int find_vectors(Arena *arena, const Linearisation *linearisation, Parts parts,
                        const double **vectors) {
    const Scenario *scenario = linearisation->scenario;
    size_t p = scenario->problem->dimension;
    vectors[START] = vector_difference(arena, start_mean(arena, scenario), linearisation->point, p);
    vectors[SHIFT] = linearisation_shift(arena, linearisation);
    for (size_t i = 0; i < parts.count; i++) {
        vectors[FIRST_OFFSET + i] = linearisation_offset(arena, parts.items[i]);
        if (parts.items[i]->added.relative > 0)
            vectors[POINT] = linearisation->point;
    }
    size_t count = FIRST_OFFSET + parts.count;
    for (size_t k = 0; k < count; k++)
        vectors[k] = linearisation_reduce(arena, linearisation, vectors[k]);
    return linearisation->components > 1 ? shorten(arena, vectors, count, p) : 1;
}

static bool own_noise_matters(const LinearGroup *group, bool is_homogeneous) {
    const ReplyNoise *own = &group->own;
    return own->multiplies || (!is_homogeneous && (own->covariance || own->memory != NOISE_WHITE));
}

// Whether a reply's noise can reach theta in time for a request that it is drawn against.
static bool noise_returns_in_time(const DelayLaw *law) {
    int64_t least = INT64_MAX, most = 0;
    for (size_t state = 0; state < law->states; state++)
        if (law->delays[state] != NO_REPLY) {
            least = min_i64(least, law->delays[state]);
            most = max_i64(most, law->delays[state]);
        }
    return law->use == USE_LATEST && most - least > least;
}

// Whether the sum of the copies has second moments of its own. It has if they keep in step. Under
// independent draws it has too, unless each copy's noise meets a Jacobian that differs with it.
static bool can_merge(const LinearGroup *group, const Delays *delays, bool is_homogeneous) {
    const DelayLaw *law = &delays->laws[group->first];
    bool has_noise = own_noise_matters(group, is_homogeneous);
    if (group->count == 1)
        return true;
    if (has_noise && group->own.memory == NOISE_MARKOV)
        return false;
    if (!delays_is_random(delays, group->first))
        return true;
    if (delays->has_large_fleets && group->plan->delay.every <= 1)
        return !group->jacobians || deviations_are_affordable(group);
    return law->kind == LAW_INDEPENDENT &&
           (!group->jacobians ||
            (deviations_are_affordable(group) && !(has_noise && noise_returns_in_time(law))));
}

// As terms of their own, copies multiply the chain's modes, and each may keep its noise in the
// state.
static bool can_separate(const Linearisation *linearisation, const LinearGroup *group,
                         const DelayLaw *law, bool is_homogeneous) {
    bool has_noise = own_noise_matters(group, is_homogeneous);
    double count = (double)group->count, states = law->kind == LAW_MARKOV ? (double)law->states : 1;
    if (has_noise && group->own.memory == NOISE_MARKOV)
        states *= (double)group->own.state_count;
    return group->copies && pow(states, count) <= MAX_JOINT_MODES &&
           count * linearisation->size <= MAX_JOINT_SIZE;
}

bool noisy_loop_needs_large_fleets(const Linearisation *linearisation, const Delays *delays) {
    bool any = false;
    FOR_EACH_LINEAR_GROUP(group, linearisation)
        any |= !can_merge(group, delays, true) &&
               !can_separate(linearisation, group, &delays->laws[group->first], true);
    return any;
}

// Returns why there are none, or NULL.
static const char *find_parts(Arena *arena, const Linearisation *linearisation,
                              const Delays *delays, bool is_homogeneous, Parts *parts) {
    *parts = (Parts){
        arena_new(arena, const LinearGroup *, linearisation->group_count *MAX_SEPARATE_COPIES), 0};
    FOR_EACH_LINEAR_GROUP(group, linearisation) {
        if (group->added.relative > 0 && group->added.correlation != 0)
            return "noise that is both relative and correlated has no exact second moments";
        if (group->own.memory == NOISE_COLOURED && own_noise_matters(group, is_homogeneous))
            return group->own.reason;
        bool remembers =
            (group->own.memory != NOISE_WHITE && own_noise_matters(group, is_homogeneous)) ||
            (noise_state_size(&group->added) && !is_homogeneous);
        if (remembers && !device_serves_all(&linearisation->scenario->evaluators[group->first],
                                            delays->scenario.tick))
            return "noise moves on only with the requests that are evaluated";
        if (can_merge(group, delays, is_homogeneous))
            parts->items[parts->count++] = group;
        else if (!can_separate(linearisation, group, &delays->laws[group->first], is_homogeneous))
            return "these copies are too many for exact second moments";
        else
            for (size_t copy = 0; copy < group->count; copy++)
                parts->items[parts->count++] = &group->copies[copy];
    }
    return linearisation_leaks(linearisation) ? "noise grows along the line of roots" : NULL;
}

static RandomTerm term_of(Arena *arena, White white, const Delays *delays, bool is_homogeneous) {
    const Linearisation *linearisation = white.linearisation;
    const LinearGroup *group = white.group;
    const char *weight = group->plan->weight;
    RandomTerm term = {
        .matrix = group->matrix,
        .is_moved = moved_components(arena, linearisation, group),
        .white = white_noise(arena, white),
        .correlated = white.covariances.correlated,
        .correlation = group->added.correlation,
        .law = delays->laws[group->first],
        .weights =
            weight ? weight_table(arena, weight, 0, delays_longest(delays, group->first)) : NULL,
        .copies = group->count};
    if (group->own.memory == NOISE_MARKOV && own_noise_matters(group, is_homogeneous)) {
        term.moves = moves_of(arena, linearisation, group);
        term.move_count = group->own.move_count;
        term.state_count = group->own.state_count;
        term.initial_state = group->own.initial;
    }
    if (group->count > 1 && delays->has_large_fleets && group->plan->delay.every <= 1 &&
        delays_is_random(delays, group->first)) {
        term.law.kind = LAW_INDEPENDENT;
        term.law.use = term.law.use == USE_LATEST ? USE_LATEST : USE_EACH;
    }
    if (group->jacobians && term.law.kind == LAW_INDEPENDENT)
        term.deviations =
            deviations_find(arena, linearisation, group, !is_homogeneous, &term.deviation_count);
    return term;
}

const char *noisy_loop_make(Arena *arena, const Linearisation *linearisation, const Delays *delays,
                            bool is_homogeneous, RandomLoop *loop) {
    const Scenario *scenario = linearisation->scenario;
    Parts parts;
    const char *reason = find_parts(arena, linearisation, delays, is_homogeneous, &parts);
    if (reason)
        return reason;
    const double **vectors = arena_new(arena, const double *, FIRST_OFFSET + parts.count);
    RandomTerm *terms = arena_new(arena, RandomTerm, parts.count);
    double spread = scenario->start.vector ? 0 : scenario->start.high - scenario->start.low;
    int columns = is_homogeneous ? 1 : find_vectors(arena, linearisation, parts, vectors);
    *loop = (RandomLoop){.dimension = linearisation->size,
                         .columns = columns,
                         .term_count = (int)parts.count,
                         .terms = terms,
                         .alpha = scenario->alpha,
                         .steps = scenario->steps,
                         .start = vectors[START],
                         .start_variance = (double)linearisation->components * spread * spread / 12,
                         .shift = vectors[SHIFT],
                         .needs_mean = vectors[SHIFT] || vectors[POINT],
                         .momentum = scenario->momentum};
    for (size_t i = 0; i < parts.count; i++) {
        const LinearGroup *group = parts.items[i];
        White white = {linearisation, group, noisy_loop_covariances(arena, linearisation, group),
                       vectors[POINT], .columns = columns};
        terms[i] = term_of(arena, white, delays, is_homogeneous);
        terms[i].offset = vectors[FIRST_OFFSET + i];
        loop->needs_mean |= terms[i].offset || terms[i].moves || group->own.add_scatter;
    }
    return NULL;
}
