// Classical Runge–Kutta on a grid that divides the step, so that every delay, and every kink that
// the delays carry forward, falls on the grid. Hermite's cubic gives the delayed midpoints.
#include "analysis/trajectory.h"

#include "analysis/recurrence.h"

#include <string.h>

static const double LARGEST_CHANGE = 0.02; // ‖α·B‖ times the grid's spacing
enum { STAGES = 4 };

// Time is counted in half intervals of the grid.
typedef struct {
    const LinearLoop *loop;
    const double *history;
    int length; // of a state
    int64_t per_step;
    Recurrence recurrence; // of θ − root
    double *slopes;
} Integrator;

static double entry(const double *vector, int k) {
    return vector ? vector[k] : 0;
}

static double step_of(const LinearLoop *loop) {
    return loop->alpha / (1 - loop->momentum);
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
            recurrence_state(&integrator->recurrence, time - span)[k] =
                theta - entry(loop->root, k);
        }
}

// Each stage's trial state goes where the true one will, for the undelayed terms to read.
static void take_interval(Integrator *integrator) {
    static const int HALVES[STAGES] = {0, 1, 1, 2};
    Recurrence *recurrence = &integrator->recurrence;
    size_t length = (size_t)integrator->length;
    double interval = 2 * step_of(integrator->loop) / (double)integrator->per_step;
    const double *now = recurrence_state(recurrence, 0);
    double *slopes = memset(integrator->slopes, 0, STAGES * length * sizeof *slopes);
    for (size_t stage = 0; stage < STAGES; stage++) {
        double *trial = recurrence_state(recurrence, HALVES[stage]);
        for (size_t k = 0; stage > 0 && k < length; k++)
            trial[k] = now[k] + HALVES[stage] * slopes[(stage - 1) * length + k] / 2;
        recurrence_add(recurrence, INT64_MAX, HALVES[stage], interval, slopes + stage * length);
    }
    double *middle = recurrence_state(recurrence, 1), *next = recurrence_state(recurrence, 2);
    for (size_t k = 0; k < length; k++) {
        double first = slopes[k], last = slopes[3 * length + k];
        next[k] = now[k] + (first + 2 * (slopes[length + k] + slopes[2 * length + k]) + last) / 6;
        middle[k] = (now[k] + next[k]) / 2 + (first - last) / 8;
    }
    recurrence_advance(recurrence, 2);
}

static void record(Integrator *integrator, Trajectory *trajectory) {
    int64_t rows = integrator->loop->steps / trajectory->stride + 1, time = 0;
    for (trajectory->count = 0; trajectory->count < rows; trajectory->count++) {
        for (; time < trajectory->count * trajectory->stride * integrator->per_step; time += 2)
            take_interval(integrator);
        const double *state = recurrence_state(&integrator->recurrence, 0);
        if (!isfinite(sum_of_squares(state, integrator->length)))
            return;
        for (int k = 0; k < trajectory->width; k++)
            trajectory->rows[trajectory->count * trajectory->width + k] =
                state[k] + entry(integrator->loop->root, k);
    }
}

// False if it would take more effort or memory than is allowed.
static bool choose_grid(Arena *arena, Integrator *integrator, Effort *effort) {
    const LinearLoop *loop = integrator->loop;
    Recurrence *recurrence = &integrator->recurrence;
    double norm = 0;
    for (int i = 0; i < recurrence->term_count; i++)
        norm += dense_norm(recurrence->size, recurrence->terms[i].matrix);
    double intervals = fmax(1, ceil(step_of(loop) * norm / LARGEST_CHANGE));
    double slots = 2 * intervals * (double)linear_loop_longest_delay(loop) + 3;
    double cost = STAGES * (10 + recurrence_cost(recurrence)) * intervals * (double)loop->steps;
    if (recurrence_bytes(recurrence, slots) > MAX_ANALYSIS_BYTES || !effort_spend(effort, cost))
        return false;
    integrator->per_step = 2 * (int64_t)intervals;
    for (int i = 0; i < recurrence->term_count; i++)
        recurrence->terms[i].delay *= integrator->per_step;
    recurrence_allocate(arena, recurrence, (int64_t)slots);
    return true;
}

bool trajectory_solve(Arena *arena, const LinearLoop *loop, const double *history,
                      Trajectory *trajectory, Effort *effort) {
    Arena scratch = {0};
    LinearLoop merged = linear_loop_merged(&scratch, loop);
    int columns = loop->dimension == 1 ? trajectory->width : 1, length = loop->dimension * columns;
    Integrator integrator = {.loop = loop,
                             .history = history,
                             .length = length,
                             .recurrence = recurrence_make(&scratch, &merged, columns, columns),
                             .slopes = arena_doubles(&scratch, STAGES * length)};
    bool affordable = choose_grid(&scratch, &integrator, effort);
    if (affordable) {
        trajectory->rows =
            arena_doubles(arena, (loop->steps / trajectory->stride + 1) * trajectory->width);
        fill_history(&integrator);
        record(&integrator, trajectory);
    }
    arena_free(&scratch);
    return affordable;
}
