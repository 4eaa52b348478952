// The mean follows the loop without noise. With a constant α and a fixed start, the variance is a
// sum over the response H[n] to one impulse of noise, which takes the same steps as the mean.
#include "analysis/forcing.h"
#include "analysis/moments.h"
#include "analysis/recurrence.h"
#include "base/numbers.h"
#include "model/lanes.h"
#include "model/scenario.h"

#include <float.h>
#include <string.h>

typedef struct {
    const Forcing *forcing;
    const LinearLoop *loop;
    // A state has the mean's columns, then the impulse responses. Delays are cut to the steps
    // followed, since all history is alike.
    Recurrence recurrence;
    size_t mean_entries;
    double *echo;           // Σ_{m<n} ρ^(n−m)·H[m], for correlated noise
    double *squared_thetas; // E|θ|² for relative noise at each step
    double **energies;      // |H[n]|² of each source of relative noise
    int64_t half;           // the window is the steps after this one
    double harmless;        // a mean square up to this keeps the mean within the bound
} Transient;

// |E θ|² at a step `offset` from the present, for θ = e + origin.
static double squared_mean(const Transient *run, int64_t offset, const double *origin) {
    const double *mean = recurrence_state(&run->recurrence, offset);
    double sum = 0;
    for (size_t k = 0; k < run->mean_entries; k++)
        sum += (mean[k] + origin[k]) * (mean[k] + origin[k]);
    return sum;
}

// A source's responses begin at its term's first step.
static void strike(const Transient *run, int64_t n) {
    const Forcing *forcing = run->forcing;
    size_t size = (size_t)run->loop->dimension;
    for (int i = 0; i < forcing->source_count; i++) {
        const Source *source = &forcing->sources[i];
        if (n == source->term->first_step)
            memcpy(recurrence_state(&run->recurrence, 0) + run->mean_entries + source->first * size,
                   forcing->noise + source->first * size, source->count * size * sizeof(double));
    }
}

// What relative noise leaves in θ[n+1], over α²: each step's impulse, at the size that θ had in
// its request.
static double relative_energy(const Transient *run, int64_t n, const LinearTerm *term,
                              const double *energies) {
    int64_t lag = term->delay - term->first_step;
    double energy = 0;
    for (int64_t m = 0; m <= n; m++)
        energy += energies[n - m] * run->squared_thetas[max_i64(0, m - lag)];
    return energy;
}

typedef struct {
    double additive; // the variance that additive noise has left, over α²
    double variance; // of one copy
    double square;   // E|θ − root|² at the latest step
    double sum;      // of those in the window
} Sums;

// One more step of additive noise adds ⟨H[n], H[n] + 2·echo⟩ to the variance.
static void advance_responses(const Transient *run, Sums *sums, int64_t n, double alpha) {
    const Forcing *forcing = run->forcing;
    strike(run, n);
    if (forcing->has_relative)
        run->squared_thetas[n] = (double)run->loop->copies * sums->variance +
                                 squared_mean(run, 0, forcing->noise_origin);
    const double *response = recurrence_state(&run->recurrence, 0) + run->mean_entries;
    double relative = 0;
    for (int i = 0; i < forcing->source_count; i++) {
        const Source *source = &forcing->sources[i];
        int size = run->loop->dimension, first = source->first * size;
        int end = first + source->count * size;
        double energy = sum_of_squares(response + first, end - first);
        double rho = source->term->correlation;
        for (int k = first; rho != 0 && k < end; k++) {
            energy += 2 * response[k] * run->echo[k];
            run->echo[k] = rho * (run->echo[k] + response[k]);
        }
        if (source->is_relative) {
            run->energies[i][n] = energy;
            relative += relative_energy(run, n, source->term, run->energies[i]);
        } else {
            sums->additive += energy;
        }
    }
    sums->variance = alpha * alpha * (sums->additive + relative);
}

static MomentOutcome judge(const Transient *run, double square) {
    if (!(sqrt(squared_mean(run, 0, run->forcing->root)) <= run->loop->bound))
        return MOMENT_PASSES_BOUND;
    return isfinite(square) ? MOMENT_KNOWN : MOMENT_DIVERGES;
}

static MomentOutcome follow(Transient *run, int64_t last, Sums *sums) {
    Recurrence *recurrence = &run->recurrence;
    size_t entries = (size_t)recurrence->size * recurrence->width;
    double momentum = run->loop->momentum;
    StepSize sizes = {run->loop->alpha, run->loop->alpha_offset, run->loop->alpha_power};
    MomentOutcome outcome = MOMENT_KNOWN;
    for (int64_t n = 0; n < last && outcome == MOMENT_KNOWN; n++) {
        double alpha = step_size(&sizes, n);
        advance_responses(run, sums, n, alpha);
        double *next = recurrence_state(recurrence, 1);
        const double *now = recurrence_state(recurrence, 0),
                     *before = recurrence_state(recurrence, -1);
        for (size_t k = 0; k < entries; k++)
            next[k] = now[k] + momentum * (now[k] - before[k]);
        recurrence_add(recurrence, n, 0, alpha, next);
        recurrence_advance(recurrence, 1);
        sums->square =
            sum_of_squares(next, run->mean_entries) + (double)run->loop->copies * sums->variance;
        sums->sum += n >= run->half ? sums->square : 0;
        if (!(sums->square <= run->harmless))
            outcome = judge(run, sums->square);
    }
    return outcome;
}

// The same, several times faster, for what a sweep of the paper's Example 3 asks: p = 2, one or two
// terms, one mean and two responses, a constant α, and white noise with no bias. A column is one
// vector register.
typedef double Column VECTOR_OF(2);

static bool is_plane(const Transient *run) {
    const LinearLoop *loop = run->loop;
    for (int i = 0; i < loop->term_count; i++)
        if (i >= 2 || loop->terms[i].correlation != 0 || loop->terms[i].first_step > 0)
            return false;
    return loop->dimension == 2 && run->recurrence.width == 3 && !run->forcing->has_bias &&
           !run->forcing->has_relative && loop->alpha_power == 0 && loop->momentum == 0;
}

static MomentOutcome follow_plane(Transient *run, int64_t last, Sums *result) {
    enum { COLUMNS = 3 };
    Recurrence *recurrence = &run->recurrence;
    const RecurrenceTerm *terms = recurrence->terms, *second = &terms[recurrence->term_count - 1];
    double alpha = run->loop->alpha, share = second == terms ? 0 : alpha, harmless = run->harmless;
    const Column *one = (const Column *)terms->matrix, *other = (const Column *)second->matrix;
    const Column gains[] = {share * one[0], share * one[1], alpha * other[0], alpha * other[1]};
    int64_t delay = terms->delay, other_delay = second->delay, half = run->half;
    strike(run, 0);
    Column *ring = (Column *)recurrence->ring, now[COLUMNS] = {ring[0], ring[1], ring[2]};
    Sums sums = *result;
    MomentOutcome outcome = MOMENT_KNOWN;
    for (int64_t n = 0, mask = recurrence->slots - 1; n < last; n++) {
        Column energy = now[1] * now[1] + now[2] * now[2],
               *next = ring + ((n + 1) & mask) * COLUMNS;
        sums.variance += alpha * alpha * (energy[0] + energy[1]);
        one = ring + ((n - delay) & mask) * COLUMNS;
        other = ring + ((n - other_delay) & mask) * COLUMNS;
        for (int j = 0; j < COLUMNS; j++) {
            Column recent = delay ? one[j] : now[j]; // spares a wait for the store
            next[j] = now[j] = (now[j] + (gains[2] * other[j][0] + gains[3] * other[j][1])) +
                               (gains[0] * recent[0] + gains[1] * recent[1]);
        }
        Column square = now[0] * now[0];
        sums.square = square[0] + square[1] + sums.variance;
        sums.sum += n >= half ? sums.square : 0;
        if (!(sums.square <= harmless)) {
            recurrence->now = (n + 1) & mask;
            if ((outcome = judge(run, sums.square)) != MOMENT_KNOWN)
                break;
        }
    }
    *result = sums;
    return outcome;
}

// Steps after `last` are taken to repeat it.
static Moment average(Transient *run, int64_t last) {
    Sums sums = {0};
    MomentOutcome outcome =
        is_plane(run) ? follow_plane(run, last, &sums) : follow(run, last, &sums);
    int64_t steps = run->loop->steps, half = run->half;
    double sum = sums.sum + sums.square * (double)(steps - max_i64(last, half));
    if (outcome == MOMENT_KNOWN && !isfinite(sum))
        outcome = MOMENT_DIVERGES;
    return (Moment){outcome, outcome == MOMENT_KNOWN ? sum / (double)(steps - half) : NAN};
}

// After this the transient is below rounding error: beside the floor, or below any double.
static int64_t settling_steps(const Transient *run, double growth) {
    const LinearLoop *loop = run->loop;
    const Forcing *forcing = run->forcing;
    if (!(growth < 0) || loop->alpha_power > 0)
        return loop->steps;
    bool has_floor =
        forcing->has_additive || forcing->has_bias ||
        (forcing->has_relative && sum_of_squares(forcing->noise_origin, run->mean_entries) > 0);
    double lead = (double)(linear_loop_longest_delay(loop) + 1) * loop->dimension;
    return (int64_t)fmin((double)loop->steps, lead + (has_floor ? 80 : 400) / -growth);
}

static void begin(Arena *arena, Transient *run, int64_t slots, int64_t last) {
    const Forcing *forcing = run->forcing;
    Recurrence *recurrence = &run->recurrence;
    recurrence_allocate(arena, recurrence, slots);
    for (int i = 0; i < recurrence->term_count; i++)
        recurrence->terms[i].delay = min_i64(recurrence->terms[i].delay, last);
    for (int64_t slot = 0; slot < slots; slot++)
        memcpy(recurrence_state(recurrence, slot), forcing->start,
               run->mean_entries * sizeof(double));
    run->echo = arena_doubles(arena, (size_t)recurrence->size * forcing->width);
    double margin = run->loop->bound - sqrt(sum_of_squares(forcing->root, run->mean_entries));
    run->harmless = fmin(margin * fabs(margin), DBL_MAX);
}

static double step_cost(const Transient *run, int64_t last) {
    double size = run->loop->dimension;
    double cost =
        recurrence_cost(&run->recurrence) + dense_product_cost(size, size, run->recurrence.width);
    for (int i = 0; i < run->forcing->source_count; i++)
        cost += run->forcing->sources[i].is_relative ? (double)last / 2 : 0;
    return cost;
}

static Moment plan_and_follow(Arena *arena, const Forcing *forcing, double growth, Effort *effort) {
    const LinearLoop *loop = &forcing->loop;
    Transient run = {.forcing = forcing,
                     .loop = loop,
                     .recurrence = recurrence_make(arena, loop, forcing->columns,
                                                   forcing->columns + forcing->width),
                     .mean_entries = (size_t)loop->dimension * forcing->columns,
                     .half = loop->steps / 2};
    int64_t last = settling_steps(&run, growth), slots = 2;
    while (slots < min_i64(linear_loop_longest_delay(loop), last) + 2)
        slots *= 2;
    if (recurrence_bytes(&run.recurrence, (double)slots) > MAX_ANALYSIS_BYTES ||
        !effort_spend(effort, (double)last * step_cost(&run, last)))
        return (Moment){MOMENT_TOO_COSTLY, NAN};
    begin(arena, &run, slots, last);
    if (forcing->has_relative) {
        run.squared_thetas = arena_doubles(arena, last);
        run.energies = arena_new(arena, double *, forcing->source_count);
        for (int i = 0; i < forcing->source_count; i++)
            run.energies[i] = forcing->sources[i].is_relative ? arena_doubles(arena, last) : NULL;
    }
    return average(&run, last);
}

Moment moments_over_run(const LinearLoop *loop, double growth, Effort *effort) {
    Arena arena = {0};
    Forcing forcing = forcing_make(&arena, loop);
    Moment result = {MOMENT_NEEDS_COVARIANCE, NAN};
    if (!forcing.closed)
        result.outcome = MOMENT_NOT_CLOSED;
    else if (loop->start_variance == 0 && (loop->alpha_power == 0 || forcing.width == 0))
        result = plan_and_follow(&arena, &forcing, growth, effort);
    arena_free(&arena);
    return result;
}
