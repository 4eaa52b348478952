#include "analysis/max_alpha.h"

#include "analysis/contour.h"
#include "analysis/curves.h"

#include <stdlib.h>
#include <string.h>

enum { COARSEST = 32, FINEST = 2048, LARGEST_TABLE = 4096 };
// How far an estimate from two samples may be from the refined α.
static const double ESTIMATE_SLACK = 1.03;
// If small steps are unstable, how far to look: until α·‖B‖·d is this.
static const double FARTHEST_DELAY = 100;

typedef struct AlphaSearch AlphaSearch;

// With the shortest delay taken out, the matrix has the period 2π/gap in ω, where gap is the
// greatest common divisor of the delays' differences. So samples on a grid repeat, and one period's
// eigenvalues serve the whole sweep.
typedef struct {
    AlphaSearch *search;
    CharacteristicMatrix delta;
    Curves curves;
    double shortest_delay, spacing;
    double period;  // in samples
    Complex *table; // for the first LARGEST_TABLE of them
    bool *tabled;
} BlockSweep;

typedef struct {
    BlockSweep *sweep;
    Passage passage;
    double alpha;
    int change; // in the number of unstable roots, as α grows
} Candidate;

struct AlphaSearch {
    bool stable_when_small; // then only the least candidate matters
    double ceiling;
    Candidate *candidates;
    size_t count, capacity;
};

static double level(Complex value) {
    return cimag(value);
}

static double alpha_at(const BlockSweep *sweep, CurvePoint point) {
    double phi = sweep->delta.discrete ? 2 * sin(point.omega / 2) : point.omega;
    return phi / (creal(point.value) * sweep->delta.norm);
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
    return CMPLX(-sin(omega * lag), -cos(omega * lag));
}

static double sample(void *context, double omega, Complex *values) {
    BlockSweep *sweep = context;
    const Complex *eigenvalues = periodic_eigenvalues(sweep, omega), turn = turn_at(sweep, omega);
    if (!eigenvalues)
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

// No root has |φ| > α·‖B‖.
static void limit_sweep(BlockSweep *sweep) {
    double reach = ESTIMATE_SLACK * sweep->search->ceiling * sweep->delta.norm;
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
        search->candidates = memory_resize(search->candidates, search->capacity, sizeof(Candidate));
    }
    double alpha = alpha_at(sweep, estimate);
    search->candidates[search->count++] =
        (Candidate){sweep, *passage, alpha, roots * passage->direction};
    if (search->stable_when_small)
        search->ceiling = fmin(search->ceiling, alpha);
    limit_sweep(sweep);
}

// Euclid's algorithm, which is exact on doubles. Delays with no common measure give a tiny one.
static double common_divisor(double a, double b) {
    return b == 0 ? a : common_divisor(b, fmod(a, b));
}

static bool sweep_block(Arena *arena, BlockSweep *sweep, int fineness) {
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
    double end = repeats && sweep->search->stable_when_small ? 2 * M_PI / gap : INFINITY;
    sweep->curves =
        (Curves){n, end, sweep, sample, nearest, level, matters, found, .skips_dips = true};
    limit_sweep(sweep);
    // A rough sweep first lowers the ceiling, so that few dips are worth a closer look.
    size_t earlier = sweep->search->count;
    if (!curves_sweep(&sweep->curves))
        return false;
    sweep->search->count = earlier;
    sweep->curves.skips_dips = false;
    return curves_sweep(&sweep->curves);
}

static int by_alpha(const void *left, const void *right) {
    double difference = ((const Candidate *)left)->alpha - ((const Candidate *)right)->alpha;
    return (difference > 0) - (difference < 0);
}

// The least refined α among the candidates from `first` that their estimates cannot tell apart.
static double refine_from(const AlphaSearch *search, size_t first) {
    double least = INFINITY, slack = ESTIMATE_SLACK;
    for (size_t i = first; i < search->count && search->candidates[i].alpha <= slack * least; i++) {
        const Candidate *candidate = &search->candidates[i];
        CurvePoint point;
        if (candidate->change >= 0 &&
            curves_refine(&candidate->sweep->curves, &candidate->passage, &point) &&
            creal(point.value) > 0)
            least = fmin(least, alpha_at(candidate->sweep, point));
    }
    return least;
}

static int64_t count_at(const Equation *equation, double alpha, Effort *effort) {
    Equation there = equation_at_alpha(*equation, alpha);
    return contour_count_unstable(&there, effort);
}

static MaxAlpha choose(const Equation *equation, AlphaSearch *search, Effort *effort) {
    MaxAlpha inaccurate = {MAX_ALPHA_INACCURATE, NAN};
    if (search->count)
        qsort(search->candidates, search->count, sizeof(Candidate), by_alpha);
    double small = search->count ? search->candidates[0].alpha / 2 : equation->alpha;
    int64_t unstable = search->stable_when_small ? 0 : count_at(equation, small, effort);
    if (unstable == COUNT_UNKNOWN && effort->left >= 0) // a root that no α moves off the axis
        return (MaxAlpha){MAX_ALPHA_NONE, INFINITY};
    size_t next = 0;
    while (unstable > 0 && next < search->count)
        unstable += search->candidates[next++].change;
    if (unstable > 0)
        return (MaxAlpha){MAX_ALPHA_NONE, search->ceiling};
    if (next == search->count)
        return search->stable_when_small && !equation->discrete
                   ? (MaxAlpha){MAX_ALPHA_UNLIMITED, INFINITY}
                   : inaccurate;
    double alpha = refine_from(search, next);
    bool confirmed = isfinite(alpha) && count_at(equation, alpha * (1 - 1e-4), effort) == 0;
    return confirmed ? (MaxAlpha){MAX_ALPHA_FOUND, alpha} : inaccurate;
}

// As α → 0 the loop is stable if ΣB is Hurwitz. Otherwise a larger α may still be: a delay can
// stabilise. False if ΣB is singular, which puts a root at s = 0 for every α.
static bool examine_small_steps(const Equation *equation, BlockSweep *sweeps, AlphaSearch *search) {
    double farthest = INFINITY;
    search->stable_when_small = true;
    for (int i = 0; i < equation->block_count; i++) {
        CharacteristicMatrix *delta = &sweeps[i].delta;
        double rounding = 1e-14 * delta->line.reach;
        characteristic_set_frequency(delta, 0);
        characteristic_eigenvalues(delta, characteristic_combine(delta));
        for (int j = 0; j < delta->size; j++) {
            if (modulus(delta->eigenvalues[j]) <= rounding)
                return false;
            search->stable_when_small &= creal(delta->eigenvalues[j]) < -rounding;
        }
        farthest = fmin(farthest, FARTHEST_DELAY / (delta->norm * (delta->longest_delay + 1)));
    }
    search->ceiling = search->stable_when_small ? INFINITY : fmax(farthest, 4 * equation->alpha);
    return true;
}

static MaxAlpha find_once(const Equation *equation, int fineness, Effort *effort) {
    Arena arena = {0};
    AlphaSearch search = {0};
    BlockSweep *sweeps = arena_new(&arena, BlockSweep, equation->block_count);
    for (int i = 0; i < equation->block_count; i++) {
        sweeps[i].search = &search;
        sweeps[i].delta = characteristic_make(&arena, equation, &equation->blocks[i], effort);
    }
    MaxAlpha result = {MAX_ALPHA_NONE, INFINITY};
    bool swept = examine_small_steps(equation, sweeps, &search);
    for (int i = 0; swept && i < equation->block_count; i++)
        if (!(swept = sweep_block(&arena, &sweeps[i], fineness)))
            result.outcome = MAX_ALPHA_INACCURATE;
    if (swept)
        result = choose(equation, &search, effort);
    free(search.candidates);
    arena_free(&arena);
    return effort->left < 0 ? (MaxAlpha){MAX_ALPHA_INACCURATE, NAN} : result;
}

MaxAlpha max_alpha_find(const Equation *equation, Effort *effort) {
    int fineness = COARSEST;
    MaxAlpha result = find_once(equation, fineness, effort);
    while (result.outcome == MAX_ALPHA_INACCURATE && effort->left > 0 && (fineness *= 4) <= FINEST)
        result = find_once(equation, fineness, effort);
    return result;
}
