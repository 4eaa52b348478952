#include "analysis/roots.h"

#include "analysis/contour.h"

#include <float.h>
#include <stdlib.h>

enum { SEEDS_PER_LINE = 4, MOST_CORRECTIONS = 60, MOST_LINES = 200 };
static const double LARGEST_RESIDUAL = 1e-9;

typedef struct {
    Complex value;
    double error;
} Root;

// The search in one block. The largest real part is in [low, high].
typedef struct {
    Pencil *pencil;
    Root best;
    double low, high;
    double widening; // of the margin, after a line could not pass the best root
} Search;

static double rounding_in(const Pencil *pencil, Complex s) {
    double scale = pencil->alpha * (pencil->block->norm[0] + pencil->block->norm[1]);
    return 32 * DBL_EPSILON * (modulus(s) + scale / (1 + scale * pencil->longest_delay));
}

// The distance over which Δ changes appreciably near s.
static double natural_scale(const Pencil *pencil, Complex s) {
    return modulus(s) / (1 + modulus(s) * pencil->longest_delay);
}

// The least change to Δ that makes it singular, relative to the size of its terms.
static double residual(const Pencil *pencil, const Line *line, const Coefficients *at) {
    size_t entries = (size_t)pencil->block->size * pencil->block->size;
    double inverse_norm = sqrt(sum_of_squares((const double *)pencil->inverse, 2 * entries));
    return 1 / (inverse_norm * (modulus(at->phi) + line->reach));
}

static Complex upper_half(const Pencil *pencil, Complex s, double error) {
    double omega = fabs(pencil->discrete ? remainder(cimag(s), 2 * M_PI) : cimag(s));
    return CMPLX(creal(s), omega <= 4 * error ? 0 : omega);
}

static bool refine(Pencil *pencil, Complex s, Root *root) {
    double previous = INFINITY;
    Complex before = s;
    for (int i = 0; i < MOST_CORRECTIONS; i++) {
        Line line = pencil_line(pencil, creal(s));
        Coefficients at = pencil_coefficients(pencil, &line, cimag(s));
        if (!(line.reach + modulus(at.phi) < 1e60))
            return false;
        bool singular = pencil_solve(pencil, &at) == 0;
        Complex correction = singular ? 0 : contour_correction(pencil);
        double size = modulus(correction), rounding = rounding_in(pencil, s);
        // A multiple root stops improving long before the last digit.
        bool stalled = size >= previous && size < 1e-5 * natural_scale(pencil, s);
        if (size <= rounding || stalled) {
            root->error = fmax(rounding, 4 * fmin(size, previous));
            root->value = upper_half(pencil, stalled ? before : s - correction, root->error);
            return singular ? pencil->effort->left >= 0
                            : residual(pencil, &line, &at) <= LARGEST_RESIDUAL;
        }
        before = s;
        s -= pencil->discrete && size > 1 ? correction / size : correction;
        previous = size;
    }
    return false;
}

static bool try_guess(Search *search, Complex guess) {
    Root root;
    if (!refine(search->pencil, guess, &root) ||
        creal(root.value) - root.error <= creal(search->best.value))
        return false;
    search->best = root;
    search->low = fmax(search->low, creal(root.value) - root.error);
    return true;
}

// The line that, with no root to its right, shows the best root to be the rightmost.
static double proving_line(const Search *search) {
    Root best = search->best;
    if (!isfinite(creal(best.value)))
        return -INFINITY;
    double margin = 1e-8 * natural_scale(search->pencil, best.value) + 2 * best.error;
    return creal(best.value) + search->widening * margin;
}

// A line's length grows exponentially as it moves left, so it may not leap there.
static double within_reach(const Search *search, double sigma) {
    double limit = 16 * pencil_line(search->pencil, fmin(search->high, 0)).reach;
    while (pencil_line(search->pencil, sigma).reach > limit)
        sigma = (sigma + search->high) / 2;
    return sigma;
}

static double halving_line(const Search *search) {
    if (isfinite(search->low))
        return (search->low + search->high) / 2;
    // With a long delay the axis is dear to walk, and a line that all but mutes the delay is cheap.
    double muting = 4 / search->pencil->longest_delay;
    if (search->high > 4 * muting)
        return muting;
    return search->high > 0 ? 0 : 2 * search->high - 1 / search->pencil->longest_delay;
}

// Counts right of sigma and refines what the line passed. True if the best root is worth proving.
static bool examine_line(Search *search, double sigma) {
    Seed items[SEEDS_PER_LINE];
    Seeds seeds = {items, 0, SEEDS_PER_LINE};
    bool proving = sigma == proving_line(search), improved = false;
    int64_t count = contour_count(search->pencil, sigma, &seeds);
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
static void search_block(Search *search, Complex guess, double floor) {
    bool prove = !isnan(creal(guess)) && try_guess(search, guess);
    if (isfinite(floor) && floor < search->high && floor > proving_line(search))
        prove = examine_line(search, within_reach(search, floor));
    for (int i = 0; i < MOST_LINES && search->pencil->effort->left > 0; i++) {
        if (search->high <= fmax(floor, proving_line(search)))
            return;
        double sigma = prove ? proving_line(search) : halving_line(search);
        prove = examine_line(search, within_reach(search, sigma));
    }
}

// With no delay, the roots come from the eigenvalues of α·ΣB.
static void solve_undelayed(Search *search) {
    Pencil *pencil = search->pencil;
    if (!pencil_eigenvalues(pencil,
                            pencil_combine(pencil, (Complex[]){pencil->alpha, pencil->alpha})))
        return;
    for (int j = 0; j < pencil->block->size; j++) {
        Complex phi = pencil->eigenvalues[j], s = phi;
        if (pencil->discrete)
            s = CMPLX(modulus(phi) < 0.5 ? log1p(2 * creal(phi) + squared_modulus(phi)) / 2
                                         : log(modulus(1 + phi)),
                      carg(1 + phi));
        double error = rounding_in(pencil, isfinite(creal(s)) ? s : 0);
        if (creal(s) >= creal(search->best.value))
            search->best = (Root){upper_half(pencil, s, error), error};
    }
    search->low = creal(search->best.value) - search->best.error;
    search->high = creal(search->best.value) + search->best.error;
}

static Search begin_search(Pencil *pencil) {
    double reach = 1.01 * pencil_line(pencil, 0).reach;
    return (Search){.pencil = pencil,
                    .best = {-INFINITY, 0},
                    .low = -INFINITY,
                    .high = pencil->discrete ? log1p(reach) : reach,
                    .widening = 1};
}

Rightmost roots_rightmost(const Equation *equation, Complex guess, Effort *effort) {
    Rightmost result = {.root = -INFINITY, .low = -INFINITY, .high = -INFINITY};
    double proved = -INFINITY, tolerance = 0;
    for (int i = 0; i < equation->block_count; i++) {
        Arena arena = {0};
        Pencil pencil = pencil_make(&arena, equation, &equation->blocks[i], effort);
        Search search = begin_search(&pencil);
        if (pencil.longest_delay == 0)
            solve_undelayed(&search);
        else
            search_block(&search, guess, proved);
        if (creal(search.best.value) > creal(result.root)) {
            result.root = search.best.value;
            proved = proving_line(&search);
            tolerance = 1e-5 * natural_scale(&pencil, result.root) +
                        1e4 * rounding_in(&pencil, result.root);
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
static void collect(Pencil *pencil, Complex guess, double floor, Seeds *found) {
    Root root;
    if (!refine(pencil, guess, &root) || creal(root.value) < floor)
        return;
    double same = 1e-6 * natural_scale(pencil, root.value) + root.error;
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
        Pencil pencil = pencil_make(&arena, equation, &equation->blocks[i], effort);
        seeds.count = 0;
        contour_count(&pencil, 0, &seeds);
        contour_count(&pencil, fmax(floor, -2 / pencil.longest_delay), &seeds);
        for (int j = 0; j < count; j++)
            collect(&pencil, roots[j], floor, &found);
        for (int j = 0; j < seeds.count; j++)
            collect(&pencil, seeds.items[j].guess, floor, &found);
    }
    for (int j = 0; j < found.count; j++)
        roots[j] = found.items[j].guess;
    arena_free(&arena);
    return found.count;
}
