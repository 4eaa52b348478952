// The mean follows the loop without noise. With a constant α and a fixed start, the variance is a
// sum over the response H[n] to one impulse of noise, which takes the same steps as the mean.
// Anything else needs the full covariance.
#include "analysis/covariance.h"
#include "analysis/dense.h"
#include "analysis/moments.h"
#include "base/numbers.h"
#include "model/scenario.h"

#include <string.h>

static const double MAX_BYTES = 256e6;
// A run is stopped as diverged at 1e12 times its start.
static const double DIVERGED_SQUARE = 1e24;

typedef struct {
    const LinearLoop *loop;
    Forcing forcing;
    int width;     // columns in a state: the mean's, then the impulse responses
    int64_t slots; // of the ring of states
    double *states;
    int64_t delay[TERM_COUNT];      // cut to the steps followed, since all history is alike
    int64_t first_step[TERM_COUNT]; // cut likewise
    double *echo;                   // Σ_{m<n} ρ^(n−m)·H[m], for correlated noise
    double *squared_thetas;         // E|θ[n]|² by step, for relative noise, or NULL
    double *energies[TERM_COUNT];   // |H[n]|² of each term's relative noise
    Covariance *covariance;         // NULL if the impulse response serves
    bool biased;
    int64_t half; // the window is the steps after this one
    double ceiling;
} Transient;

static double *state_at(const Transient *run, int64_t n) {
    size_t entries = (size_t)run->forcing.size * run->width;
    return run->states + (size_t)(n & (run->slots - 1)) * entries;
}

static void advance_state(const Transient *run, int64_t n, double alpha) {
    const Forcing *forcing = &run->forcing;
    double *next = state_at(run, n + 1);
    memcpy(next, state_at(run, n), (size_t)forcing->size * run->width * sizeof *next);
    for (int term = 0; term < TERM_COUNT; term++) {
        if (n < run->first_step[term])
            continue;
        dense_add_product(forcing->size, forcing->size, run->width, alpha, forcing->matrix[term],
                          state_at(run, n - run->delay[term]), next);
        for (int k = 0; k < forcing->size * forcing->columns; k++)
            next[k] += alpha * forcing->bias[term][k];
    }
}

// A term's responses begin at its first step.
static void strike(const Transient *run, int64_t n) {
    size_t size = (size_t)run->forcing.size;
    double *response = state_at(run, n) + size * run->forcing.columns;
    for (int term = 0; term < TERM_COUNT; term++) {
        const Source sources[] = {run->forcing.additive[term], run->forcing.relative[term]};
        for (size_t i = 0; n == run->first_step[term] && i < COUNT_OF(sources); i++)
            memcpy(response + sources[i].first * size, run->forcing.noise + sources[i].first * size,
                   sources[i].count * size * sizeof *response);
    }
}

// What one more step of noise adds to the variance: ⟨H[n], H[n] + 2·echo⟩.
static double impulse_energy(const Transient *run, int64_t n) {
    int size = run->forcing.size;
    const double *response = state_at(run, n) + size * run->forcing.columns;
    double energy = 0;
    for (int i = 0; i < TERM_COUNT; i++) {
        Source source = run->forcing.additive[i];
        int first = source.first * size, end = first + source.count * size;
        energy += sum_of_squares(response + first, end - first);
        for (int k = first; source.correlation != 0 && k < end; k++) {
            energy += 2 * response[k] * run->echo[k];
            run->echo[k] = source.correlation * (run->echo[k] + response[k]);
        }
    }
    return energy;
}

static double squared_mean_theta(const Transient *run, int64_t n) {
    const double *mean = state_at(run, n), *root = run->forcing.root;
    double sum = 0;
    for (int k = 0; k < run->forcing.size * run->forcing.columns; k++)
        sum += (mean[k] + root[k]) * (mean[k] + root[k]);
    return sum;
}

// What relative noise leaves in θ[n+1], over α²: each step's impulse, at the size that θ had in
// its request. `variance` is that of θ[n].
static double relative_energy(const Transient *run, int64_t n, double variance) {
    size_t size = (size_t)run->forcing.size;
    const double *response = state_at(run, n) + size * run->forcing.columns;
    run->squared_thetas[n] = run->forcing.copies * variance + squared_mean_theta(run, n);
    double energy = 0;
    for (int term = 0; term < TERM_COUNT; term++) {
        Source source = run->forcing.relative[term];
        double *energies = run->energies[term];
        int64_t lag = run->delay[term] - run->first_step[term];
        energies[n] = sum_of_squares(response + source.first * size, source.count * size);
        for (int64_t m = 0; source.count && m <= n; m++)
            energy += energies[n - m] * run->squared_thetas[max_i64(0, m - lag)];
    }
    return energy;
}

static double advance_covariance(const Transient *run, int64_t n, double alpha) {
    const Forcing *forcing = &run->forcing;
    double squared_theta[TERM_COUNT];
    for (int term = 0; term < TERM_COUNT; term++) {
        int64_t request = n - run->loop->terms[term].delay;
        squared_theta[term] = forcing->copies * covariance_trace(run->covariance, request) +
                              squared_mean_theta(run, n - run->delay[term]);
    }
    covariance_advance(run->covariance, n, alpha, squared_theta);
    return covariance_trace(run->covariance, n + 1);
}

typedef struct {
    double variance; // of one copy
    double square;   // E|θ − root|² at the latest step
    double sum;      // of those in the window
} Sums;

// False once the run has diverged.
UNROLLED bool sum_step(const Transient *run, Sums *sums, int64_t n, double squared_mean) {
    sums->square = squared_mean + run->forcing.copies * sums->variance;
    sums->sum += n >= run->half ? sums->square : 0;
    return sums->square <= run->ceiling;
}

static bool follow(const Transient *run, int64_t last, Sums *sums) {
    size_t mean_entries = (size_t)run->forcing.size * run->forcing.columns;
    double additive = 0;
    StepSize sizes = {run->loop->alpha, run->loop->alpha_offset, run->loop->alpha_power};
    for (int64_t n = 0; n < last; n++) {
        double alpha = step_size(&sizes, n);
        if (run->covariance) {
            sums->variance = advance_covariance(run, n, alpha);
        } else {
            strike(run, n);
            double relative = run->squared_thetas ? relative_energy(run, n, sums->variance) : 0;
            additive += impulse_energy(run, n);
            sums->variance = alpha * alpha * (additive + relative);
        }
        advance_state(run, n, alpha);
        if (!sum_step(run, sums, n, sum_of_squares(state_at(run, n + 1), mean_entries)))
            return false;
    }
    return true;
}

// The same, several times faster, for what a sweep of the paper's Example 3 asks: p = 2, one mean
// and two responses, a constant α, and white noise with no bias. A column is one vector register.
typedef double Column __attribute__((vector_size(16), aligned(8), may_alias));

static bool follow_plane(const Transient *run, int64_t last, Sums *result) {
    enum { COLUMNS = 3 };
    const Transient own = *run; // so that stores to the states cannot be taken to change it
    double alpha = own.loop->alpha;
    const Column *held = (const Column *)own.forcing.matrix[TERM_HELD];
    const Column *varied = (const Column *)own.forcing.matrix[TERM_VARIED];
    const Column gains[] = {alpha * held[0], alpha * held[1], alpha * varied[0], alpha * varied[1]};
    strike(run, 0);
    Column *ring = (Column *)own.states, now[COLUMNS] = {ring[0], ring[1], ring[2]};
    Sums sums = *result;
    for (int64_t n = 0, mask = own.slots - 1; n < last; n++) {
        Column energy = now[1] * now[1] + now[2] * now[2],
               *next = ring + ((n + 1) & mask) * COLUMNS;
        sums.variance += alpha * alpha * (energy[0] + energy[1]);
        held = ring + ((n - own.delay[TERM_HELD]) & mask) * COLUMNS;
        varied = ring + ((n - own.delay[TERM_VARIED]) & mask) * COLUMNS;
        for (int j = 0; j < COLUMNS; j++) {
            Column recent = own.delay[TERM_HELD] ? held[j] : now[j]; // spares a wait for the store
            next[j] = now[j] = (now[j] + (gains[2] * varied[j][0] + gains[3] * varied[j][1])) +
                               (gains[0] * recent[0] + gains[1] * recent[1]);
        }
        Column square = now[0] * now[0];
        if (!sum_step(&own, &sums, n, square[0] + square[1]))
            return false;
    }
    *result = sums;
    return true;
}

static bool is_plane(const Transient *run) {
    const Forcing *forcing = &run->forcing;
    return forcing->size == 2 && run->width == 3 && forcing->additive[0].correlation == 0 &&
           forcing->additive[1].correlation == 0 && !run->biased && !forcing->has_relative &&
           !run->covariance && !run->first_step[0] && !run->first_step[1];
}

// Steps after `last` are taken to repeat it.
static Moment average(const Transient *run, int64_t last) {
    Sums sums = {0};
    bool bounded = is_plane(run) ? follow_plane(run, last, &sums) : follow(run, last, &sums);
    int64_t steps = run->loop->steps, half = run->half;
    double sum = sums.sum + sums.square * (double)(steps - max_i64(last, half));
    return bounded ? (Moment){MOMENT_KNOWN, sum / (double)(steps - half)}
                   : (Moment){MOMENT_DIVERGES, NAN};
}

// After this the transient is below rounding error: beside the floor, or below any double.
static int64_t settling_steps(const Transient *run, double growth) {
    const LinearLoop *loop = run->loop;
    if (!(growth < 0) || loop->alpha_power > 0 || run->forcing.has_relative)
        return loop->steps;
    double decay = run->forcing.width > 0 || run->biased ? 80 : 400;
    double lead = (double)(linear_loop_longest_delay(loop) + 1) * loop->dimension;
    return (int64_t)fmin((double)loop->steps, lead + decay / -growth);
}

static void begin(Arena *arena, Transient *run) {
    const Forcing *forcing = &run->forcing;
    size_t entries = (size_t)forcing->size * run->width,
           mean = (size_t)forcing->size * forcing->columns;
    run->states = arena_doubles(arena, run->slots * entries);
    run->echo = arena_doubles(arena, entries);
    for (int64_t slot = 0; slot < run->slots; slot++)
        memcpy(state_at(run, slot), forcing->start, mean * sizeof(double));
    double first =
        forcing->copies * forcing->size * run->loop->start_variance + squared_mean_theta(run, 0);
    run->ceiling = DIVERGED_SQUARE * fmax(1, first);
}

// Of one step, by the full covariance or by impulse responses.
static double step_cost(const Transient *run, bool full, int64_t last) {
    const Forcing *forcing = &run->forcing;
    int width = forcing->columns + (full ? 0 : forcing->width);
    double cost = 20 + (TERM_COUNT + 1) * dense_product_cost(forcing->size, forcing->size, width);
    return cost + (full                    ? covariance_step_cost(run->loop)
                   : forcing->has_relative ? (double)last
                                           : 0);
}

static Moment plan_and_follow(Arena *arena, Transient *run, double growth, Effort *effort) {
    const LinearLoop *loop = run->loop;
    const Forcing *forcing = &run->forcing;
    int64_t last = settling_steps(run, growth);
    bool full = loop->start_variance > 0 || (loop->alpha_power > 0 && forcing->width > 0) ||
                (forcing->has_relative && covariance_bytes(loop) <= MAX_BYTES / 2 &&
                 step_cost(run, true, last) < step_cost(run, false, last));
    for (int term = 0; term < TERM_COUNT; term++) {
        run->delay[term] = min_i64(loop->terms[term].delay, last);
        run->first_step[term] = min_i64(loop->terms[term].first_step, last);
    }
    run->width = forcing->columns + (full ? 0 : forcing->width);
    for (run->slots = 2; run->slots < min_i64(linear_loop_longest_delay(loop), last) + 2;)
        run->slots *= 2;
    double bytes = (double)run->slots * forcing->size * run->width * sizeof(double);
    if (bytes + (full ? covariance_bytes(loop) : 0) > MAX_BYTES ||
        !effort_spend(effort, (double)last * step_cost(run, full, last)))
        return (Moment){MOMENT_TOO_COSTLY, NAN};
    begin(arena, run);
    if (full) {
        run->covariance = arena_new(arena, Covariance, 1);
        *run->covariance = covariance_make(arena, loop);
    } else if (forcing->has_relative) {
        run->squared_thetas = arena_doubles(arena, last);
        for (int term = 0; term < TERM_COUNT; term++)
            run->energies[term] = arena_doubles(arena, last);
    }
    return average(run, last);
}

Moment moments_over_run(const LinearLoop *loop, double growth, Effort *effort) {
    Arena arena = {0};
    Transient run = {.loop = loop, .forcing = forcing_make(&arena, loop), .half = loop->steps / 2};
    for (int term = 0; term < TERM_COUNT; term++)
        run.biased |= sum_of_squares(run.forcing.bias[term],
                                     (size_t)run.forcing.size * run.forcing.columns) > 0;
    Moment result = run.forcing.closed ? plan_and_follow(&arena, &run, growth, effort)
                                       : (Moment){MOMENT_NOT_CLOSED, NAN};
    arena_free(&arena);
    return result;
}
