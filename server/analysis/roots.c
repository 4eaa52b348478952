#include "analysis/roots.h"

#include "analysis/contour.h"

#include <float.h>
#include <stdlib.h>

enum { SEEDS_PER_LINE = 4, MAX_CORRECTIONS = 60, MAX_LINES = 200 };
static const double LARGEST_RESIDUAL = 1e-9;
static const double HOLE = 1e-8; // of α‖B‖: what differences leave of an eigenvalue of 0

typedef struct {
    Complex value;
    double error;
} RefinedRoot;

// The search in one block. The largest real part is in [low, high].
typedef struct {
    CharacteristicMatrix *delta;
    RefinedRoot best;
    double low, high;
    double widening; // of the margin, after a line could not pass the best root
    int skipped;     // roots, which lie within `hole` of 0
    double hole;
} RootSearch;

static double rounding_in(const CharacteristicMatrix *delta, Complex s) {
    double scale = delta->alpha * delta->norm;
    return 32 * DBL_EPSILON * (modulus(s) + scale / (1 + scale * delta->longest_delay));
}

// The distance over which Δ changes appreciably near s.
static double natural_scale(const CharacteristicMatrix *delta, Complex s) {
    return modulus(s) / (1 + modulus(s) * delta->longest_delay);
}

// The least change to Δ that makes it singular, relative to the size of its terms.
static double residual(const CharacteristicMatrix *delta) {
    double inverse_norm = sqrt(complex_square(delta->size, delta->inverse));
    return 1 / (inverse_norm * (modulus(delta->phi) + delta->line.reach));
}

static Complex upper_half(const CharacteristicMatrix *delta, Complex s, double error) {
    double omega = fabs(delta->discrete ? remainder(cimag(s), 2 * M_PI) : cimag(s));
    return CMPLX(creal(s), omega <= 4 * error ? 0 : omega);
}

static bool refine(CharacteristicMatrix *delta, Complex s, RefinedRoot *root) {
    double previous = INFINITY;
    Complex before = s;
    for (int i = 0; i < MAX_CORRECTIONS; i++) {
        double reach = characteristic_set_line(delta, creal(s));
        characteristic_set_frequency(delta, cimag(s));
        if (!(reach + modulus(delta->phi) < 1e60))
            return false;
        bool singular = characteristic_solve(delta) == 0;
        Complex correction = singular ? 0 : contour_correction(delta);
        double size = modulus(correction), rounding = rounding_in(delta, s);
        // A multiple root stops improving long before the last digit.
        bool stalled = size >= previous && size < 1e-5 * natural_scale(delta, s);
        if (size <= rounding || stalled) {
            root->error = fmax(rounding, 4 * fmin(size, previous));
            root->value = upper_half(delta, stalled ? before : s - correction, root->error);
            return singular ? delta->effort->left >= 0 : residual(delta) <= LARGEST_RESIDUAL;
        }
        before = s;
        s -= delta->discrete && size > 1 ? correction / size : correction;
        previous = size;
    }
    return false;
}

static bool is_skipped(const RootSearch *search, Complex s) {
    return search->skipped && modulus(s) <= search->hole;
}

static bool try_guess(RootSearch *search, Complex guess) {
    RefinedRoot root;
    if (!refine(search->delta, guess, &root) || is_skipped(search, root.value) ||
        creal(root.value) - root.error <= creal(search->best.value))
        return false;
    search->best = root;
    search->low = fmax(search->low, creal(root.value) - root.error);
    return true;
}

// The line that, with no root to its right, shows the best root to be the rightmost.
static double proving_line(const RootSearch *search) {
    RefinedRoot best = search->best;
    if (!isfinite(creal(best.value)))
        return -INFINITY;
    double margin = 1e-8 * natural_scale(search->delta, best.value) + 2 * best.error;
    return creal(best.value) + search->widening * margin;
}

// A line's length grows exponentially as it moves left, so it may not leap there.
static double within_reach(const RootSearch *search, double sigma) {
    double limit = 16 * characteristic_set_line(search->delta, fmin(search->high, 0));
    while (characteristic_set_line(search->delta, sigma) > limit)
        sigma = (sigma + search->high) / 2;
    return sigma;
}

static double halving_line(const RootSearch *search) {
    if (isfinite(search->low))
        return (search->low + search->high) / 2;
    // With a long delay the axis is dear to walk, and a line that all but mutes the delay is cheap.
    double muting = 4 / search->delta->longest_delay;
    if (search->high > 4 * muting)
        return muting;
    return search->high > 0 ? 0 : 2 * search->high - 1 / search->delta->longest_delay;
}

// Counts right of sigma and refines what the line passed. True if the best root is worth proving.
static bool examine_line(RootSearch *search, double sigma) {
    Seed items[SEEDS_PER_LINE];
    Seeds seeds = {items, 0, SEEDS_PER_LINE};
    bool proving = sigma == proving_line(search), improved = false;
    sigma = is_skipped(search, sigma) ? -search->hole : sigma;
    int64_t count = contour_count(search->delta, sigma, &seeds);
    if (sigma < 0 && count != COUNT_UNKNOWN)
        count = count >= search->skipped ? count - search->skipped : COUNT_UNKNOWN;
    if (count == 0)
        search->high = sigma;
    else if (count > 0)
        search->low = fmax(search->low, sigma);
    if (count == 0 && proving)
        return false;
    for (int i = 0; i < seeds.count; i++)
        improved |= try_guess(search, items[i].guess);
    if (count == COUNT_UNKNOWN && !improved)
        search->widening *= 10;
    // With many roots still to the right, halving gets there sooner than one root at a time.
    return proving_line(search) > search->low && (!proving || count <= 8);
}

// Stops early once the block has nothing right of `floor`.
static void search_block(RootSearch *search, Complex guess, double floor) {
    bool prove = !isnan(creal(guess)) && try_guess(search, guess);
    if (isfinite(floor) && floor < search->high && floor > proving_line(search))
        prove = examine_line(search, within_reach(search, floor));
    for (int i = 0; i < MAX_LINES && search->delta->effort->left > 0; i++) {
        if (search->high <= fmax(floor, proving_line(search)))
            return;
        double sigma = prove ? proving_line(search) : halving_line(search);
        prove = examine_line(search, within_reach(search, sigma));
    }
}

// The iteration's z − 1 where φ has this value: of the two, the one with the larger |z|.
static Complex rise_where(const CharacteristicMatrix *delta, Complex phi) {
    if (delta->inertia == 0)
        return phi;
    // (1 + inertia)·w² + (1 − φ)·w − φ = 0, solved without cancellation.
    Complex half = (1 - phi) / 2, spread = csqrt(half * half + (1 + delta->inertia) * phi);
    Complex sum = creal(conj(half) * spread) >= 0 ? half + spread : half - spread;
    Complex one = phi / sum, other = -sum / (1 + delta->inertia);
    return 2 * creal(one) + squared_modulus(one) >= 2 * creal(other) + squared_modulus(other)
               ? one
               : other;
}

// With no delay, the roots come from the eigenvalues of α·ΣB.
static void solve_undelayed(RootSearch *search) {
    CharacteristicMatrix *delta = search->delta;
    characteristic_set_frequency(delta, 0);
    if (!characteristic_eigenvalues(delta, characteristic_combine(delta)))
        return;
    for (int j = 0; j < delta->size; j++) {
        Complex rise = rise_where(delta, delta->eigenvalues[j]), s = rise;
        if (delta->discrete)
            s = CMPLX(modulus(rise) < 0.5 ? log1p(2 * creal(rise) + squared_modulus(rise)) / 2
                                          : log(modulus(1 + rise)),
                      carg(1 + rise));
        double error = rounding_in(delta, isfinite(creal(s)) ? s : 0);
        if (creal(s) >= creal(search->best.value) && !is_skipped(search, s))
            search->best = (RefinedRoot){upper_half(delta, s, error), error};
    }
    search->low = creal(search->best.value) - search->best.error;
    search->high = creal(search->best.value) + search->best.error;
}

static RootSearch begin_search(CharacteristicMatrix *delta) {
    double reach = 1.01 * delta->line.reach;
    return (RootSearch){.delta = delta,
                        .best = {-INFINITY, 0},
                        .low = -INFINITY,
                        .high = delta->discrete ? log1p(reach) : reach,
                        .widening = 1};
}

static void skip_line(RootSearch *search) {
    CharacteristicMatrix *delta = search->delta;
    search->hole = HOLE * delta->alpha * delta->norm;
    characteristic_set_frequency(delta, 0);
    bool ok = characteristic_eigenvalues(delta, characteristic_combine(delta));
    for (int j = 0; ok && j < delta->size; j++)
        search->skipped += modulus(delta->eigenvalues[j]) <= search->hole;
}

Rightmost roots_rightmost(const Equation *equation, Complex guess, Effort *effort) {
    Rightmost result = {.root = -INFINITY, .low = -INFINITY, .high = -INFINITY};
    double proved = -INFINITY, tolerance = 0;
    for (int i = 0; i < equation->block_count; i++) {
        Arena arena = {0};
        CharacteristicMatrix delta =
            characteristic_make(&arena, equation, &equation->blocks[i], effort);
        RootSearch search = begin_search(&delta);
        if (equation->skips_line)
            skip_line(&search);
        if (delta.longest_delay == 0)
            solve_undelayed(&search);
        else
            search_block(&search, guess, proved);
        if (creal(search.best.value) > creal(result.root)) {
            result.root = search.best.value;
            proved = proving_line(&search);
            tolerance =
                1e-5 * natural_scale(&delta, result.root) + 1e4 * rounding_in(&delta, result.root);
        }
        result.low = fmax(result.low, search.low);
        result.high = fmax(result.high, search.high);
        arena_free(&arena);
    }
    result.accurate = result.high <= creal(result.root) + tolerance;
    if (!result.accurate && isinf(creal(result.root)))
        result.root = CMPLX(NAN, NAN);
    result.side = result.high < 0 ? SIDE_STABLE : result.low > 0 ? SIDE_UNSTABLE : SIDE_UNKNOWN;
    return result;
}

// Refines the guess, and keeps the root if it is new and right of `floor`.
static void collect(CharacteristicMatrix *delta, Complex guess, double floor, Seeds *found) {
    RefinedRoot root;
    if (!refine(delta, guess, &root) || creal(root.value) < floor)
        return;
    double same = 1e-6 * natural_scale(delta, root.value) + root.error;
    for (int i = 0; i < found->count; i++)
        if (modulus(found->items[i].guess - root.value) <= same)
            return;
    seeds_add(found, (Seed){root.value, creal(root.value)});
}

int roots_follow(const Equation *equation, double floor, Complex *roots, int count, int capacity,
                 Effort *effort) {
    Arena arena = {0};
    Seeds found = {arena_new(&arena, Seed, capacity), 0, capacity};
    Seeds seeds = {arena_new(&arena, Seed, capacity), 0, capacity};
    for (int i = 0; i < equation->block_count; i++) {
        CharacteristicMatrix delta =
            characteristic_make(&arena, equation, &equation->blocks[i], effort);
        seeds.count = 0;
        contour_count(&delta, 0, &seeds);
        contour_count(&delta, fmax(floor, -2 / delta.longest_delay), &seeds);
        for (int j = 0; j < count; j++)
            collect(&delta, roots[j], floor, &found);
        for (int j = 0; j < seeds.count; j++)
            collect(&delta, seeds.items[j].guess, floor, &found);
    }
    for (int j = 0; j < found.count; j++)
        roots[j] = found.items[j].guess;
    arena_free(&arena);
    return found.count;
}
