// Second moments step by step, from the start of a run.
#include "analysis/dense.h"
#include "analysis/real_matrix.h"
#include "moments/linear_prediction.h"
#include "moments/mean_square.h"
#include "moments/moment_step.h"

#include <string.h>

// A step that takes less than this is not worth predicting.
static const double PREDICTION_COST = 2 * PREDICTION_ORDER, FIT_COST = 3e5;
static const double AGREEMENT = 2e-8; // of three fits in a row

typedef struct {
    JumpSystem system;
    MomentStepper stepper;
    MomentHistory history;
    double *rows, *totals, *partial_sums; // rings
    int64_t row_slots, total_slots;
    int64_t n;
    double *work; // [modes][modes]
} Transient;

static double *row_at(const Transient *transient, int64_t n) {
    int64_t slot = (n % transient->row_slots + transient->row_slots) % transient->row_slots;
    return transient->rows +
           (size_t)slot * transient->stepper.branches.modes * transient->stepper.row_size;
}

static double *total_at(const Transient *transient, int64_t n) {
    int64_t slot = (n % transient->total_slots + transient->total_slots) % transient->total_slots;
    return transient->totals + (size_t)slot * transient->stepper.row_size;
}

// Before the lead-in, x has always been at the mean of the start, with nothing in its slots.
static void fill_history(Transient *transient) {
    const JumpSystem *system = &transient->system;
    const RandomLoop *loop = system->loop;
    const MomentStepper *stepper = &transient->stepper;
    int size = system->size, p = loop->dimension;
    size_t entries = (size_t)size * size, modes = stepper->branches.modes;
    double *block = transient->totals, *x = stepper->gathered;
    for (int column = 0; column < loop->columns; column++) {
        memset(x, 0, (size_t)size * sizeof *x);
        memcpy(x, loop->start + column * p, (size_t)p * sizeof *x);
        if (system->constants)
            x[size - system->constants + column] = system->unit;
        dense_add_product(size, 1, size, 1, x, x, block);
    }
    for (size_t k = entries; k < (size_t)transient->total_slots * stepper->row_size; k++)
        block[k] = block[k - entries];
    for (size_t row = 0; modes > 1 && row < (size_t)transient->row_slots * modes; row++)
        for (size_t k = 0; k < stepper->row_size; k++)
            transient->rows[row * stepper->row_size + k] = stepper->chances[row % modes] * block[k];
    for (size_t k = modes * modes; k < (size_t)stepper->memory * modes * modes; k++)
        stepper->powers[k] = stepper->powers[k - modes * modes];
}

// Has the history hold step n, which has been made, as that of so many steps ago.
static void remember(Transient *transient, size_t back, int64_t n) {
    MomentHistory *history = &transient->history;
    double *total = total_at(transient, n), *sums = transient->partial_sums;
    history->rows[back] = row_at(transient, n);
    history->totals[back] = total;
    if (history->partial_sums) {
        history->partial_sums[back] = sums += total - transient->totals;
        moment_partial_sums(&transient->stepper, total, sums);
    }
}

static bool begin(Arena *arena, const RandomLoop *loop, Transient *transient) {
    JumpSystem *system = &transient->system;
    if (!jump_system_make(arena, loop, false, system) ||
        moment_step_bytes(system) > MAX_ANALYSIS_BYTES)
        return false;
    MomentStepper *stepper = &transient->stepper;
    *stepper = moment_stepper_open(arena, system);
    size_t modes = stepper->branches.modes, backs = (size_t)system->reach + 1;
    transient->total_slots = system->reach + 2;
    transient->row_slots = modes > 1 ? stepper->memory + 1 : transient->total_slots;
    size_t rows = modes > 1 ? (size_t)transient->row_slots * modes : 0;
    transient->history = moment_history_open(arena, system, NULL);
    size_t sums = transient->history.partial_sums ? backs + 1 : 0;
    if ((double)(rows + backs + sums) * (double)stepper->row_size * sizeof(double) >
        MAX_ANALYSIS_BYTES)
        return false;
    transient->totals = arena_doubles(arena, (backs + 1) * stepper->row_size);
    transient->rows = rows ? arena_doubles(arena, rows * stepper->row_size) : transient->totals;
    transient->partial_sums = arena_doubles(arena, sums * stepper->row_size);
    transient->work = arena_doubles(arena, modes * modes);
    transient->n = -system->lead_in;
    stepper->chances = jump_system_initial(arena, system);
    fill_history(transient);
    for (int64_t back = system->reach; back >= 0; back--)
        remember(transient, (size_t)back, transient->n - back);
    branches_fill(&stepper->branches, system, transient->n);
    return true;
}

// The chain's powers change only while some chain has lately begun to move.
static void move_chains(Transient *transient) {
    const JumpSystem *system = &transient->system;
    MomentStepper *stepper = &transient->stepper;
    int modes = (int)stepper->branches.modes;
    size_t entries = (size_t)modes * modes;
    bool is_young = false, begins = false;
    for (int c = 0; c < system->chain_count; c++) {
        int64_t age = transient->n - system->chains[c].first_move;
        is_young |= age >= 0 && age < stepper->memory;
        begins |= age == -1;
    }
    for (int64_t back = stepper->memory - 1; is_young && back > 0; back--)
        dense_multiply(modes, modes, modes, stepper->branches.transitions,
                       stepper->powers + (size_t)(back - 1) * entries,
                       stepper->powers + (size_t)back * entries);
    dense_multiply(modes, modes, 1, stepper->branches.transitions, stepper->chances,
                   transient->work);
    memcpy(stepper->chances, transient->work, (size_t)modes * sizeof(double));
    if (begins)
        branches_fill(&stepper->branches, system, transient->n + 1);
}

// Returns E|theta - root|^2 after it.
static double advance(Transient *transient) {
    const JumpSystem *system = &transient->system;
    MomentHistory *history = &transient->history;
    int64_t n = transient->n;
    double *row = row_at(transient, n + 1), *total = total_at(transient, n + 1);
    moment_step(&transient->stepper, history, n, n < 0 ? 0 : step_size(&system->loop->alpha, n),
                true, row);
    if (system->chain_count)
        move_chains(transient);
    if (row != total)
        moment_total(&transient->stepper, row, total);
    memmove(history->rows + 1, history->rows, (size_t)system->reach * sizeof *history->rows);
    memmove(history->totals + 1, history->totals, (size_t)system->reach * sizeof *history->totals);
    if (history->partial_sums)
        memmove(history->partial_sums + 1, history->partial_sums,
                (size_t)system->reach * sizeof *history->partial_sums);
    remember(transient, 0, ++transient->n);
    return moment_squared_error(system, total);
}

static MeanSquare sum_up(const double *squares, int64_t last, int64_t steps) {
    int64_t half = steps / 2;
    MeanSquare result = {squares[last] * (double)(steps - max_i64(last, half)), 0};
    for (int64_t n = 0; n <= last; n++) {
        result.mean += n > half ? squares[n] : 0;
        result.peak = fmax(result.peak, squares[n]);
    }
    result.mean /= (double)(steps - half);
    return result;
}

static bool is_time_invariant(const RandomLoop *loop) {
    bool is_invariant = loop->alpha.power == 0;
    for (int i = 0; i < loop->term_count; i++)
        is_invariant &= !loop->terms[i].picks;
    return is_invariant;
}

// Once the fast modes have died, a few exponentials give the rest of the run. That is taken only
// when fits to longer and longer stretches agree.
static MeanSquare follow(Transient *transient, int64_t last, double *squares, Effort *effort) {
    const JumpSystem *system = &transient->system;
    int64_t steps = system->loop->steps, settled = jump_system_settled(system);
    double cost = moment_step_cost(system, transient->stepper.memory), fits[2] = {NAN, NAN};
    double fit_cost = FIT_COST + PREDICTION_COST * (double)last;
    int64_t next_fit = settled + 3 * system->reach + 6 * (int64_t)PREDICTION_ORDER;
    if (!is_time_invariant(system->loop) || cost * (double)(last - next_fit) < 8 * fit_cost)
        next_fit = last;
    if (cost * (double)(next_fit + system->lead_in) > effort->left)
        return (MeanSquare){NAN, NAN};
    while (transient->n < last) {
        if (!effort_spend(effort, cost))
            return (MeanSquare){NAN, NAN};
        double square = advance(transient);
        int64_t n = transient->n;
        if (!isfinite(square))
            return (MeanSquare){INFINITY, INFINITY};
        squares[max_i64(n, 0)] = square;
        if (n != next_fit || n == last)
            continue;
        effort_spend(effort, fit_cost);
        linear_prediction_extend(squares, settled + (n - settled) / 3, n, last);
        MeanSquare fit = sum_up(squares, last, steps);
        if (fabs(fit.mean - fits[0]) + fabs(fit.mean - fits[1]) <= AGREEMENT * fit.mean)
            return fit;
        fits[1] = fits[0];
        fits[0] = fit.mean;
        next_fit += max_i64(n / 16, (int64_t)(4 * fit_cost / cost));
    }
    return sum_up(squares, last, steps);
}

MeanSquare mean_square_over_run(const RandomLoop *loop, int64_t last, Effort *effort) {
    Arena arena = {0};
    Transient transient;
    MeanSquare result = {NAN, NAN};
    if ((double)last * sizeof(double) <= MAX_ANALYSIS_BYTES && begin(&arena, loop, &transient))
        result = follow(&transient, last, arena_doubles(&arena, (size_t)last + 1), effort);
    arena_free(&arena);
    return result;
}
