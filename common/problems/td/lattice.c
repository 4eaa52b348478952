#include "td/lattice.h"

#include "formula/quadrature.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { GRID_NODES = 256, STENCIL = 4, MAX_GRID_NORMALS = 2 };
enum { SETTLING_MOVES = 4000, EXPLORING_MOVES = 20000 };
static const double MARGIN = 0.3;      // of the range explored, on each side
static const double MAX_ESCAPE = 1e-4; // the chance a step of leaving the grid
static const double LAPACK_SPEED = 40; // over that of a loop through scattered moves
static const double SINGULAR = 1e-12, ROUNDING = 1e-14;

typedef struct {
    uint32_t from, to;
    double weight;
} Move;

// Sums the series 1 + factor P + (factor P)^2 + ... to rounding, if the chain has so few moves that
// this takes less than to factorise.
static bool add_up_by_series(const Lattice *lattice, double factor, double *values, size_t count) {
    size_t n = lattice->count, move_count = 0;
    double norm = 0;
    for (size_t i = 0; i < n; i++) {
        double sum = 0;
        for (const double *at = lattice->transitions + i * n, *end = at + n; at < end; at++)
            if (*at != 0) {
                sum += fabs(*at);
                move_count++;
            }
        norm = fmax(norm, factor * sum);
    }
    double terms = ceil(log(DBL_EPSILON / 2) / log(norm)), size = (double)n;
    if (norm >= 1 ||
        terms * (double)(move_count + n) * (double)count * LAPACK_SPEED > size * size * size / 3)
        return false;
    Arena scratch = {0};
    Move *moves = arena_new(&scratch, Move, move_count), *end = moves;
    for (uint32_t i = 0; i < n; i++)
        for (uint32_t j = 0; j < n; j++)
            if (lattice->transitions[i * n + j] != 0)
                *end++ = (Move){i, j, factor * lattice->transitions[i * n + j]};
    double *first = arena_doubles(&scratch, n), *next = arena_doubles(&scratch, n);
    for (double *sum = values; sum < values + count * n; sum += n) {
        memcpy(first, sum, n * sizeof *sum);
        for (size_t term = 0; term < (size_t)terms; term++) {
            memcpy(next, first, n * sizeof *sum);
            for (const Move *move = moves; move < end; move++)
                next[move->from] += move->weight * sum[move->to];
            memcpy(sum, next, n * sizeof *sum);
        }
    }
    arena_free(&scratch);
    return true;
}

bool lattice_add_up(const Lattice *lattice, double factor, LinearSolver *solve, double *values,
                    size_t count) {
    size_t n = lattice->count;
    if (factor == 0 || add_up_by_series(lattice, factor, values, count))
        return true;
    Arena scratch = {0};
    double *rows = arena_doubles(&scratch, n * n);
    for (size_t i = 0; i < n * n; i++)
        rows[i] = -factor * lattice->transitions[i];
    for (size_t i = 0; i < n; i++)
        rows[i * n + i] += 1;
    // The condition number of I - factor * P is about 2 / (1 - factor) at most.
    bool ok = solve((LinearSystem){n, count, rows, true, values, 1 - factor < SINGULAR}) > 0;
    arena_free(&scratch);
    return ok;
}

void lattice_subtract_next(const Lattice *lattice, double factor, double *values, size_t count) {
    size_t n = lattice->count;
    Arena scratch = {0};
    double *by_node = arena_doubles(&scratch, n * count), *next = arena_doubles(&scratch, count);
    for (size_t k = 0; k < count; k++)
        for (size_t i = 0; i < n; i++)
            by_node[i * count + k] = values[k * n + i];
    for (size_t i = 0; i < n; i++) {
        memset(next, 0, count * sizeof *next);
        for (size_t j = 0; j < n; j++)
            if (lattice->transitions[i * n + j] != 0)
                vector_add_multiple(next, lattice->transitions[i * n + j], by_node + j * count,
                                    count);
        for (size_t k = 0; k < count; k++)
            values[k * n + i] -= factor * next[k];
    }
    arena_free(&scratch);
}

// (I - P' + 1 1' / n) weights = 1 / n, which has one solution just when the distribution is unique.
static bool find_weights(Lattice *lattice, const double *transitions, LinearSolver *solve) {
    size_t n = lattice->count;
    Arena scratch = {0};
    double *columns = arena_doubles(&scratch, n * n), even = 1 / (double)n;
    for (size_t i = 0; i < n; i++) {
        lattice->weights[i] = even;
        for (size_t j = 0; j < n; j++)
            columns[i * n + j] = (i == j) - transitions[i * n + j] + even;
    }
    bool is_unique = solve((LinearSystem){n, 1, columns, false, lattice->weights, true}) > SINGULAR;
    for (size_t i = 0; i < n; i++)
        if (fabs(lattice->weights[i]) < ROUNDING)
            lattice->weights[i] = 0;
    arena_free(&scratch);
    return is_unique;
}

static Lattice open_lattice(Arena *arena, size_t count) {
    return (Lattice){.count = count,
                     .states = arena_doubles(arena, count),
                     .costs = arena_doubles(arena, count),
                     .weights = arena_doubles(arena, count)};
}

// Costs add up within an episode, but the weights are those of the chain that starts again. A state
// that is never moved from counts as an end.
static bool open_episodes(Arena *arena, const Chain *chain, LinearSolver *solve, Lattice *lattice) {
    size_t n = chain->states;
    Arena scratch = {0};
    Reach reach = chain_reach(&scratch, chain);
    double *within = arena_doubles(arena, n * n), *restarting = arena_doubles(&scratch, n * n);
    for (size_t i = 0, initial = reach.states[0]; i < n; i++) {
        bool is_met = !chain->ends[i] && reach.places[i] != SIZE_MAX;
        for (size_t j = 0; j < n; j++) {
            double chance = chain->transitions[i * n + j];
            bool goes_on = is_met && !chain->ends[j];
            within[i * n + j] = goes_on ? chance : 0;
            restarting[i * n + (goes_on ? j : initial)] += chance;
        }
    }
    lattice->transitions = within;
    bool is_unique = find_weights(lattice, restarting, solve);
    arena_free(&scratch);
    return is_unique;
}

static const char *make_finite(Arena *arena, const Chain *chain, LinearSolver *solve,
                               Lattice *lattice) {
    size_t n = chain->states;
    *lattice = open_lattice(arena, n);
    lattice->transitions = chain->transitions;
    for (size_t i = 0; i < n; i++) {
        lattice->states[i] = (double)i;
        for (size_t j = 0; j < n; j++)
            lattice->costs[i] += chain->transitions[i * n + j] * chain_cost(chain, i, j);
    }
    return (chain->ends ? open_episodes(arena, chain, solve, lattice)
                        : find_weights(lattice, chain->transitions, solve))
               ? NULL
               : "the chain has more than one stationary distribution, so J* is not defined";
}

typedef struct {
    double low, high;
} Range;

// Where one long path goes. Its seed is fixed, so that J* belongs to the problem alone.
static Range explore(Walker *walker) {
    Range range = {INFINITY, -INFINITY};
    double state = *walker->chain->initial, cost;
    for (int64_t k = -SETTLING_MOVES; k < EXPLORING_MOVES; k++) {
        walker_move(walker, k, &state, &cost);
        if (!isfinite(state))
            return (Range){0, 0};
        if (k >= 0)
            range = (Range){fmin(range.low, state), fmax(range.high, state)};
    }
    return range;
}

// Shares `chance` among the four nodes round `place`, which counts in nodes from the first.
static void interpolate(double place, double chance, double *row) {
    size_t first = (size_t)fmin(fmax(place - 1, 0), GRID_NODES - STENCIL);
    for (size_t i = first; i < first + STENCIL; i++) {
        double share = chance;
        for (size_t j = first; j < first + STENCIL; j++)
            share *= i == j ? 1 : (place - (double)j) / ((double)i - (double)j);
        row[i] += share;
    }
}

// Sets each node's chance of a move off the grid. False if a formula is not finite on it.
static bool fill_grid(Arena *arena, const Dynamics *dynamics, Range range, Lattice *lattice,
                      double *escapes) {
    Quadrature rule = quadrature_make(dynamics->chain->normals);
    double spacing = (range.high - range.low) / (GRID_NODES - 1);
    double *transitions = arena_doubles(arena, (size_t)GRID_NODES * GRID_NODES);
    *lattice = open_lattice(arena, GRID_NODES);
    lattice->transitions = transitions;
    for (size_t i = 0; i < GRID_NODES; i++) {
        *dynamics->s = lattice->states[i] = range.low + spacing * (double)i;
        escapes[i] = 0;
        for (size_t point = 0; point < rule.size; point++) {
            double chance = quadrature_point(&rule, point, dynamics->w);
            lattice->costs[i] += chance * dynamics_move(dynamics);
            double place = (*dynamics->moved - range.low) / spacing;
            if (!isfinite(place) || !isfinite(lattice->costs[i]))
                return false;
            escapes[i] += place < -1 || place > GRID_NODES ? chance : 0;
            interpolate(fmin(fmax(place, 0), GRID_NODES - 1), chance, transitions + i * GRID_NODES);
        }
    }
    return true;
}

static const char *make_grid(Arena *arena, const Chain *chain, LinearSolver *solve,
                             Lattice *lattice) {
    const char *const UNSETTLED = "the chain does not settle into one spread of states, so J* is "
                                  "not defined";
    Walker walker = walker_open(arena, chain, (Paths){.lanes = 1}, 0);
    Range range = explore(&walker);
    double margin = MARGIN * (range.high - range.low), escapes[GRID_NODES], escape = 0;
    if (!(margin > ROUNDING * fabs(range.high)))
        return UNSETTLED;
    // Formulas may have no value outside the states that can occur.
    Range wider = {range.low - margin, range.high + margin};
    if (!fill_grid(arena, &walker.dynamics, wider, lattice, escapes) &&
        !fill_grid(arena, &walker.dynamics, range, lattice, escapes))
        return "the chain's formulas are not finite everywhere that it can go";
    if (!find_weights(lattice, lattice->transitions, solve))
        return UNSETTLED;
    for (size_t i = 0; i < GRID_NODES; i++)
        escape += fabs(lattice->weights[i]) * escapes[i];
    return escape <= MAX_ESCAPE ? NULL : UNSETTLED;
}

const char *lattice_make(Arena *arena, const Chain *chain, LinearSolver *solve, Lattice *lattice) {
    if (chain->states)
        return make_finite(arena, chain, solve, lattice);
    if (chain->size > 1 || chain->normals > MAX_GRID_NORMALS)
        return "J* is worked out only for a continuous state of one number, with up to two normals";
    return make_grid(arena, chain, solve, lattice);
}
