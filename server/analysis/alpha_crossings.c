#include "analysis/alpha_crossings.h"

#include "analysis/contour.h"

#include <stdlib.h>
#include <string.h>

enum { LARGEST_TABLE = 4096 };

// With the shortest delay taken out, the matrix has the period 2π/gap in ω, where gap is the
// greatest common divisor of the delays' differences. So samples on a grid repeat, and one period's
// eigenvalues serve the whole sweep.
struct BlockSweep {
    AlphaSearch *search;
    CharacteristicMatrix delta;
    Curves curves;
    double shortest_delay, spacing;
    double period;  // in samples
    Complex *table; // for the first LARGEST_TABLE of them
    bool *tabled;
};

static double level(Complex value) {
    return cimag(value);
}

static Complex lag_factor_at(const BlockSweep *sweep, double omega) {
    double sine = sin(omega / 2);
    return characteristic_lag_factor(&sweep->delta, CMPLX(-2 * sine * sine, sin(omega)));
}

// The |φ| that no root passes at this α.
static double reach_at(const BlockSweep *sweep, double alpha) {
    return alpha * sweep->delta.norm / sweep->search->damping;
}

static double alpha_at(const BlockSweep *sweep, CurvePoint point) {
    double phi = sweep->delta.discrete ? 2 * sin(point.omega / 2) : point.omega;
    if (sweep->delta.inertia > 0)
        phi *= modulus(lag_factor_at(sweep, point.omega));
    return phi / reach_at(sweep, creal(point.value));
}

static Complex *periodic_matrix(BlockSweep *sweep, double omega) {
    CharacteristicMatrix *delta = &sweep->delta;
    for (int i = 0; i < delta->lag_count; i++)
        delta->weight[i] =
            cexp(-I * omega * (delta->lags[i].delay - sweep->shortest_delay)) / delta->norm;
    return characteristic_combine(delta);
}

// NULL on failure.
static const Complex *periodic_eigenvalues(BlockSweep *sweep, double omega) {
    CharacteristicMatrix *delta = &sweep->delta;
    int n = delta->size;
    int64_t index = llround(omega / sweep->spacing);
    int64_t slot = (double)index < sweep->period ? index : index % (int64_t)sweep->period;
    bool on_grid = slot < LARGEST_TABLE && omega == (double)index * sweep->spacing;
    if (on_grid && sweep->tabled[slot])
        return effort_spend(delta->effort, (60 + 20.0 * n) * n) ? sweep->table + slot * n : NULL;
    if (!characteristic_eigenvalues(delta, periodic_matrix(sweep, omega)))
        return NULL;
    if (on_grid) {
        memcpy(sweep->table + slot * n, delta->eigenvalues, n * sizeof(Complex));
        sweep->tabled[slot] = true;
    }
    return delta->eigenvalues;
}

// Puts the shortest delay back, and divides by φ's direction but not its size, which is 0 at ω = 0.
static Complex turn_at(const BlockSweep *sweep, double omega) {
    double lag = sweep->shortest_delay + (sweep->delta.discrete ? 0.5 : 0);
    double angle = omega * lag + (sweep->delta.inertia > 0 ? carg(lag_factor_at(sweep, omega)) : 0);
    return CMPLX(-sin(angle), -cos(angle));
}

static double sample(void *context, double omega, Complex *values) {
    BlockSweep *sweep = context;
    const Complex *eigenvalues = periodic_eigenvalues(sweep, omega), turn = turn_at(sweep, omega);
    if (!eigenvalues ||
        2.0 * (double)(sweep->search->count * sizeof(AlphaCrossing)) > MAX_ANALYSIS_BYTES)
        return NAN;
    for (int j = 0; j < sweep->delta.size; j++)
        values[j] = turn * eigenvalues[j];
    return (floor(omega / sweep->spacing + 1e-6) + 1) * sweep->spacing;
}

static Complex nearest(void *context, double omega, Complex guess) {
    BlockSweep *sweep = context;
    Complex turn = turn_at(sweep, omega);
    return turn * characteristic_nearest_eigenvalue(&sweep->delta, periodic_matrix(sweep, omega),
                                                    guess / turn);
}

static bool matters(void *context, CurvePoint point) {
    const BlockSweep *sweep = context;
    return creal(point.value) > 1e-12 && point.omega > 0 &&
           alpha_at(sweep, point) <= 1.1 * sweep->search->ceiling;
}

static void limit_sweep(BlockSweep *sweep) {
    double reach = reach_at(sweep, ALPHA_ESTIMATE_SLACK * sweep->search->ceiling);
    sweep->curves.end = fmin(sweep->curves.end, characteristic_frequency_at(&sweep->delta, reach));
}

static void found(Curves *curves, const Passage *passage) {
    BlockSweep *sweep = curves->context;
    AlphaSearch *search = sweep->search;
    CurvePoint estimate = curves_estimate(curves, passage);
    // A root at z = −1 has no conjugate, and past it the sweep only mirrors itself.
    double past_half_turn = sweep->delta.discrete ? (estimate.omega - M_PI) / sweep->spacing : -1;
    int roots = fabs(past_half_turn) < 1e-4 ? 1 : 2;
    if (past_half_turn >= 1e-4)
        return;
    if (search->count == search->capacity) {
        search->capacity = 2 * search->capacity + 16;
        search->crossings =
            memory_resize(search->crossings, search->capacity, sizeof(AlphaCrossing));
    }
    double alpha = alpha_at(sweep, estimate);
    search->crossings[search->count++] =
        (AlphaCrossing){sweep, *passage, alpha, roots * passage->direction};
    if (search->only_least)
        search->ceiling = fmin(search->ceiling, alpha);
    limit_sweep(sweep);
}

// Euclid's algorithm, which is exact on doubles. Delays with no common measure give a tiny one.
static double common_divisor(double a, double b) {
    return b == 0 ? a : common_divisor(b, fmod(a, b));
}

static bool sweep_block(BlockSweep *sweep, int fineness) {
    Arena *arena = &sweep->search->arena;
    const CharacteristicMatrix *delta = &sweep->delta;
    int n = delta->size;
    if (!delta->discrete && delta->longest_delay == 0)
        return true;
    double longest = fmax(delta->longest_delay, 1);
    double gap = 0;
    sweep->shortest_delay = delta->longest_delay;
    for (int i = 0; i < delta->lag_count; i++) {
        gap = common_divisor(gap, delta->longest_delay - delta->lags[i].delay);
        sweep->shortest_delay = fmin(sweep->shortest_delay, delta->lags[i].delay);
    }
    gap = gap > 0 ? gap : longest;
    sweep->period = fineness * ceil(longest / gap);
    sweep->spacing = 2 * M_PI / (gap * sweep->period);
    size_t slots = (size_t)fmin(sweep->period, LARGEST_TABLE);
    sweep->table = arena_new(arena, Complex, slots * n);
    sweep->tabled = arena_new(arena, bool, slots);
    // With an undelayed term the DDE's curves repeat exactly, each time at a larger α.
    bool repeats = !delta->discrete && sweep->shortest_delay == 0;
    double end = repeats && sweep->search->only_least ? 2 * M_PI / gap : INFINITY;
    sweep->curves =
        (Curves){n, end, sweep, sample, nearest, level, matters, found, .skips_dips = true};
    limit_sweep(sweep);
    // A rough sweep first lowers the ceiling, so that few dips are worth a closer look.
    size_t earlier = sweep->search->count;
    if (sweep->search->only_least && !curves_sweep(&sweep->curves))
        return false;
    sweep->search->count = earlier;
    sweep->curves.skips_dips = false;
    return curves_sweep(&sweep->curves);
}

static int by_alpha(const void *left, const void *right) {
    double difference =
        ((const AlphaCrossing *)left)->alpha - ((const AlphaCrossing *)right)->alpha;
    return (difference > 0) - (difference < 0);
}

void alpha_search_sort(AlphaSearch *search) {
    if (search->count)
        qsort(search->crossings, search->count, sizeof(AlphaCrossing), by_alpha);
}

bool alpha_search_sweep(AlphaSearch *search, int fineness) {
    for (int i = 0; i < search->block_count; i++)
        if (!sweep_block(&search->sweeps[i], fineness))
            return false;
    alpha_search_sort(search);
    return true;
}

// The iteration's frequencies end at π. The DDE's have no end, but need no sweep without a delay.
bool alpha_search_can_exhaust(const AlphaSearch *search, double ceiling) {
    bool reaches_end = false, is_delayed = false;
    for (int i = 0; i < search->block_count; i++) {
        const CharacteristicMatrix *delta = &search->sweeps[i].delta;
        reaches_end |=
            delta->discrete && reach_at(&search->sweeps[i], ceiling) >= 2 + 4 * delta->inertia;
        is_delayed |= delta->discrete || delta->longest_delay > 0;
    }
    return reaches_end || !is_delayed;
}

double alpha_crossing_refine(const AlphaCrossing *crossing) {
    CurvePoint point;
    if (!curves_refine(&crossing->sweep->curves, &crossing->passage, &point))
        return NAN;
    return creal(point.value) > 0 ? alpha_at(crossing->sweep, point) : INFINITY;
}

int64_t alpha_count_unstable(const Equation *equation, double alpha, Effort *effort) {
    Equation there = equation_at_alpha(*equation, alpha);
    return contour_count_unstable(&there, effort);
}

static void examine_small_steps(AlphaSearch *search, CharacteristicMatrix *delta) {
    double rounding = 1e-14 * delta->line.reach;
    characteristic_set_frequency(delta, 0);
    characteristic_eigenvalues(delta, characteristic_combine(delta));
    for (int j = 0; j < delta->size; j++) {
        search->is_singular |= modulus(delta->eigenvalues[j]) <= rounding;
        search->stable_when_small &= creal(delta->eigenvalues[j]) < -rounding;
    }
    search->scale =
        fmin(search->scale, search->damping / (delta->norm * (delta->longest_delay + 1)));
}

void alpha_search_open(AlphaSearch *search, const Equation *equation, Effort *effort) {
    *search = (AlphaSearch){.block_count = equation->block_count,
                            .damping = 1 - equation->momentum,
                            .stable_when_small = true,
                            .scale = INFINITY};
    search->sweeps = arena_new(&search->arena, BlockSweep, equation->block_count);
    for (int i = 0; i < equation->block_count; i++) {
        BlockSweep *sweep = &search->sweeps[i];
        sweep->search = search;
        sweep->delta = characteristic_make(&search->arena, equation, &equation->blocks[i], effort);
        examine_small_steps(search, &sweep->delta);
    }
}

void alpha_search_close(AlphaSearch *search) {
    free(search->crossings);
    arena_free(&search->arena);
}
