// Classical Runge–Kutta on a grid that divides the step, so that every delay, and every kink that
// the delays carry forward, falls on the grid. Hermite's cubic gives the delayed midpoints.
#include "analysis/trajectory.h"

#include "analysis/dense.h"
#include "base/numbers.h"

#include <string.h>

static const double LARGEST_CHANGE = 0.02; // ‖α·B‖ times the grid's spacing
static const double MAX_BYTES = 256e6;
enum { STAGES = 4 };

// Time is counted in half intervals of the grid.
typedef struct {
    const LinearLoop *loop;
    const double *history;
    const double *matrix[TERM_COUNT];
    int length; // of a state
    int64_t per_step, slots;
    double *ring; // θ − root
    double *trial, *slopes;
} Integrator;

static double *state_at(const Integrator *integrator, int64_t time) {
    return integrator->ring + (time + integrator->slots) % integrator->slots * integrator->length;
}

static double entry(const double *vector, int k) {
    return vector ? vector[k] : 0;
}

static void fill_history(const Integrator *integrator) {
    const LinearLoop *loop = integrator->loop;
    int64_t per_step = integrator->per_step, span = linear_loop_longest_delay(loop) * per_step;
    int64_t row = loop->dimension * loop->copies;
    for (int64_t time = 0; time <= span; time++)
        for (int k = 0; k < integrator->length; k++) {
            double theta = entry(loop->start, k);
            if (integrator->history) {
                const double *earlier = integrator->history + time / per_step * row + k;
                double share = (double)(time % per_step) / (double)per_step;
                theta = share > 0 ? earlier[0] + share * (earlier[row] - earlier[0]) : earlier[0];
            }
            state_at(integrator, time - span)[k] = theta - entry(loop->root, k);
        }
}

// The change over one interval at this rate, where the state at `time` is `present`.
static void find_slope(const Integrator *integrator, int64_t time, const double *present,
                       double *slope) {
    const LinearLoop *loop = integrator->loop;
    int size = loop->dimension;
    double interval = 2 * loop->alpha / (double)integrator->per_step;
    for (int k = 0; k < integrator->length; k++)
        slope[k] = interval * (entry(loop->terms[0].bias, k) + entry(loop->terms[1].bias, k));
    for (int term = 0; term < TERM_COUNT; term++) {
        int64_t lag = loop->terms[term].delay * integrator->per_step;
        dense_add_product(size, size, integrator->length / size, interval, integrator->matrix[term],
                          lag ? state_at(integrator, time - lag) : present, slope);
    }
}

static void take_interval(const Integrator *integrator, int64_t time) {
    static const int HALVES[STAGES] = {0, 1, 1, 2};
    int length = integrator->length;
    const double *now = state_at(integrator, time);
    double *slopes = integrator->slopes, *next = state_at(integrator, time + 2);
    find_slope(integrator, time, now, slopes);
    for (int stage = 1; stage < STAGES; stage++) {
        for (int k = 0; k < length; k++)
            integrator->trial[k] = now[k] + HALVES[stage] * slopes[(stage - 1) * length + k] / 2;
        find_slope(integrator, time + HALVES[stage], integrator->trial, slopes + stage * length);
    }
    double *middle = state_at(integrator, time + 1);
    for (int k = 0; k < length; k++) {
        double first = slopes[k], last = slopes[3 * length + k];
        next[k] = now[k] + (first + 2 * (slopes[length + k] + slopes[2 * length + k]) + last) / 6;
        middle[k] = (now[k] + next[k]) / 2 + (first - last) / 8;
    }
}

static void record(const Integrator *integrator, Trajectory *trajectory) {
    int64_t rows = integrator->loop->steps / trajectory->stride + 1, time = 0;
    for (trajectory->count = 0; trajectory->count < rows; trajectory->count++) {
        for (; time < trajectory->count * trajectory->stride * integrator->per_step; time += 2)
            take_interval(integrator, time);
        const double *state = state_at(integrator, time);
        if (!isfinite(sum_of_squares(state, integrator->length)))
            return;
        for (int k = 0; k < trajectory->width; k++)
            trajectory->rows[trajectory->count * trajectory->width + k] =
                state[k] + entry(integrator->loop->root, k);
    }
}

bool trajectory_solve(Arena *arena, const LinearLoop *loop, const double *history,
                      Trajectory *trajectory, Effort *effort) {
    int size = loop->dimension, length = size == 1 ? trajectory->width : size;
    Integrator integrator = {.loop = loop, .history = history, .length = length};
    double norm = 0;
    for (int term = 0; term < TERM_COUNT; term++) {
        integrator.matrix[term] = dense_from_rows(arena, size, loop->terms[term].matrix);
        norm += dense_norm(size, integrator.matrix[term]);
    }
    double intervals = fmax(1, ceil(loop->alpha * norm / LARGEST_CHANGE));
    double slots = 2 * intervals * (double)linear_loop_longest_delay(loop) + 3;
    double cost = STAGES * (30 + (double)size * length) * intervals * (double)loop->steps;
    if (slots * length * sizeof(double) > MAX_BYTES || !effort_spend(effort, cost))
        return false;
    Arena scratch = {0};
    integrator.per_step = 2 * (int64_t)intervals;
    integrator.slots = (int64_t)slots;
    integrator.ring = arena_doubles(&scratch, integrator.slots * length);
    integrator.trial = arena_doubles(&scratch, length);
    integrator.slopes = arena_doubles(&scratch, STAGES * length);
    trajectory->rows =
        arena_doubles(arena, (loop->steps / trajectory->stride + 1) * trajectory->width);
    fill_history(&integrator);
    record(&integrator, trajectory);
    arena_free(&scratch);
    return true;
}
