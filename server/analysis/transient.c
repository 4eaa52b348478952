// The mean follows the loop without noise. With a constant α, a fixed start and additive noise, the
// variance is a running sum over the response H[n] to one impulse of noise, which takes the same
// steps as the mean. Anything else needs the full covariance.
#include "analysis/covariance.h"
#include "analysis/dense.h"
#include "analysis/moments.h"
#include "base/numbers.h"

#include <string.h>

static const double MOST_BYTES = 256e6;
// A run is stopped as diverged at 1e12 times its start.
static const double DIVERGED_SQUARE = 1e24;

typedef struct {
    const LinearLoop *loop;
    Drive drive;
    int width;     // columns in a state: the mean's, then the impulse responses
    int64_t slots; // of the ring of states
    double *states;
    double *before;         // the state at every n < 0
    double *echo;           // Σ_{m<n} ρ^(n−m)·H[m], for correlated noise
    Covariance *covariance; // NULL if the impulse response serves
    bool biased;
    double ceiling;
} Run;

static double *state_at(const Run *run, int64_t n) {
    size_t entries = (size_t)run->drive.size * run->width;
    return n < 0 ? run->before : run->states + (size_t)(n & (run->slots - 1)) * entries;
}

static double alpha_at(const LinearLoop *loop, int64_t n) {
    if (loop->alpha_power == 0)
        return loop->alpha;
    return loop->alpha / pow((double)n + loop->alpha_offset, loop->alpha_power);
}

UNROLLED void advance_state(const Run *run, int size, int64_t n, double alpha) {
    const Drive *drive = &run->drive;
    const double *now = state_at(run, n);
    const double *held = state_at(run, n - run->loop->terms[TERM_HELD].delay);
    const double *varied = state_at(run, n - run->loop->terms[TERM_VARIED].delay);
    double *next = state_at(run, n + 1);
    if (size > 2) {
        memcpy(next, now, (size_t)size * run->width * sizeof *next);
        dense_add_product(size, size, run->width, alpha, drive->matrix[TERM_HELD], held, next);
        dense_add_product(size, size, run->width, alpha, drive->matrix[TERM_VARIED], varied, next);
    }
    for (int column = 0; size <= 2 && column < size * run->width; column += size) {
        double sum[2] = {now[column], now[column + size - 1]}; // stays in registers
        dense_add_product(size, size, 1, alpha, drive->matrix[TERM_VARIED], varied + column, sum);
        dense_add_product(size, size, 1, alpha, drive->matrix[TERM_HELD], held + column, sum);
        memcpy(next + column, sum, size * sizeof *next);
    }
    for (int k = 0; run->biased && k < size * drive->columns; k++)
        next[k] += alpha * drive->bias[k];
}

// What one more step of noise adds to the variance: ⟨H[n], H[n] + 2·echo⟩.
UNROLLED double impulse_energy(const Run *run, int size, int64_t n) {
    const double *response = state_at(run, n) + size * run->drive.columns;
    double energy = 0;
    for (int i = 0; i < TERM_COUNT; i++) {
        Source source = run->drive.additive[i];
        int first = source.first * size, end = first + source.count * size;
        energy += sum_of_squares(response + first, end - first);
        for (int k = first; source.correlation != 0 && k < end; k++) {
            energy += 2 * response[k] * run->echo[k];
            run->echo[k] = source.correlation * (run->echo[k] + response[k]);
        }
    }
    return energy;
}

static double advance_covariance(const Run *run, int64_t n, double alpha) {
    const Drive *drive = &run->drive;
    double squared_theta[TERM_COUNT];
    for (int term = 0; term < TERM_COUNT; term++) {
        int64_t request = n - run->loop->terms[term].delay;
        const double *mean = state_at(run, request);
        squared_theta[term] = drive->copies * covariance_trace(run->covariance, request);
        for (int k = 0; k < drive->size * drive->columns; k++)
            squared_theta[term] += (mean[k] + drive->root[k]) * (mean[k] + drive->root[k]);
    }
    covariance_advance(run->covariance, n, alpha, squared_theta);
    return covariance_trace(run->covariance, n + 1);
}

// Steps after `last` are taken to repeat it.
UNROLLED Moment follow(const Run *run, int size, int64_t last) {
    int64_t steps = run->loop->steps, half = steps / 2;
    double variance = 0, square = 0, sum = 0;
    for (int64_t n = 0; n < last; n++) {
        double alpha = alpha_at(run->loop, n);
        if (run->covariance)
            variance = advance_covariance(run, n, alpha);
        else
            variance += alpha * alpha * impulse_energy(run, size, n);
        advance_state(run, size, n, alpha);
        square = sum_of_squares(state_at(run, n + 1), (size_t)size * run->drive.columns) +
                 run->drive.copies * variance;
        if (!(square <= run->ceiling))
            return (Moment){MOMENT_DIVERGES, NAN};
        sum += n >= half ? square : 0;
    }
    sum += square * (double)(steps - (last > half ? last : half));
    return (Moment){MOMENT_KNOWN, sum / (double)(steps - half)};
}

// After this the transient is below rounding error: beside the floor, or below any double.
static int64_t settling_steps(const Run *run, double growth) {
    const LinearLoop *loop = run->loop;
    if (!(growth < 0) || loop->alpha_power > 0 || run->drive.relative.count > 0)
        return loop->steps;
    double decay = run->drive.width > 0 || run->biased ? 80 : 400;
    double lead = (double)(linear_loop_longest_delay(loop) + 1) * loop->dimension;
    return (int64_t)fmin((double)loop->steps, lead + decay / -growth);
}

static void begin(Arena *arena, Run *run) {
    const Drive *drive = &run->drive;
    size_t entries = (size_t)drive->size * run->width, mean = (size_t)drive->size * drive->columns;
    run->states = arena_doubles(arena, run->slots * entries);
    run->before = arena_doubles(arena, entries);
    run->echo = arena_doubles(arena, entries);
    memcpy(run->before, drive->start, mean * sizeof(double));
    memcpy(run->states, drive->start, mean * sizeof(double));
    memcpy(run->states + mean, drive->noise, (entries - mean) * sizeof(double));
    double first = drive->copies * drive->size * run->loop->start_variance;
    for (size_t k = 0; k < mean; k++)
        first += (drive->start[k] + drive->root[k]) * (drive->start[k] + drive->root[k]);
    run->ceiling = DIVERGED_SQUARE * fmax(1, first);
}

static Moment plan_and_follow(Arena *arena, Run *run, double growth, Effort *effort) {
    const LinearLoop *loop = run->loop;
    const Drive *drive = &run->drive;
    int size = drive->size;
    bool full = loop->start_variance > 0 || drive->relative.count > 0 ||
                (loop->alpha_power > 0 && drive->width > 0);
    int64_t last = settling_steps(run, growth);
    run->width = drive->columns + (full ? 0 : drive->width);
    for (run->slots = 2; run->slots < min_i64(linear_loop_longest_delay(loop), last) + 2;)
        run->slots *= 2;
    double bytes = (double)run->slots * size * run->width * sizeof(double);
    double step_cost = 5 + (TERM_COUNT + 1) * dense_product_cost(size, size, run->width);
    double cost = (double)last * (step_cost + (full ? covariance_step_cost(loop) : 0));
    if (bytes + (full ? covariance_bytes(loop) : 0) > MOST_BYTES || !effort_spend(effort, cost))
        return (Moment){MOMENT_TOO_COSTLY, NAN};
    begin(arena, run);
    if (full) {
        run->covariance = arena_new(arena, Covariance, 1);
        *run->covariance = covariance_make(arena, loop);
    }
    return size == 1   ? follow(run, 1, last)
           : size == 2 ? follow(run, 2, last)
                       : follow(run, size, last);
}

Moment moments_over_run(const LinearLoop *loop, double growth, Effort *effort) {
    Arena arena = {0};
    Run run = {.loop = loop, .drive = drive_make(&arena, loop)};
    run.biased = sum_of_squares(run.drive.bias, (size_t)run.drive.size * run.drive.columns) > 0;
    Moment result = run.drive.closed ? plan_and_follow(&arena, &run, growth, effort)
                                     : (Moment){MOMENT_NOT_CLOSED, NAN};
    arena_free(&arena);
    return result;
}
