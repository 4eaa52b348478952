#include "analysis/equation.h"

#include "analysis/dense.h"

#include <float.h>

// Each term's matrix, on some of the components.
typedef struct {
    int size, term_count;
    double **matrix;
} Part;

typedef struct {
    Arena *arena;
    EquationBlock *blocks;
    int count, largest;
} Splitter;

static Part part_make(Arena *arena, int size, int term_count) {
    return (Part){size, term_count, arena_new(arena, double *, term_count)};
}

// Σ_i |B_i|, entry by entry, off the diagonal.
static double *coupling(Arena *arena, const Part *part) {
    int n = part->size;
    double *sum = arena_doubles(arena, (size_t)n * n);
    for (int term = 0; term < part->term_count; term++)
        for (int k = 0; k < n * n; k++)
            sum[k] += fabs(part->matrix[term][k]);
    for (int i = 0; i < n; i++)
        sum[i * n + i] = 0;
    return sum;
}

// A diagonal similarity by powers of two, which is exact, and makes norms say what roots can do.
static void balance(Arena *arena, const Part *part) {
    int n = part->size;
    if (n == 1)
        return;
    double *scale = arena_doubles(arena, n);
    dense_balancing_scale(n, coupling(arena, part), scale);
    for (int term = 0; term < part->term_count; term++)
        for (int k = 0; k < n * n; k++)
            part->matrix[term][k] *= scale[k / n] / scale[k % n];
}

// reaches[i·n + j]: whether a chain of non-zero entries leads from i to j (Warshall's closure).
static bool *find_reach(Arena *arena, const Part *part) {
    int n = part->size;
    const double *sizes = coupling(arena, part);
    bool *reaches = arena_new(arena, bool, (size_t)n *n);
    for (int k = 0; k < n * n; k++)
        reaches[k] = k % (n + 1) == 0 || sizes[k] != 0;
    for (int via = 0; via < n; via++)
        for (int from = 0; from < n; from++)
            if (reaches[from * n + via])
                for (int to = 0; to < n; to++)
                    reaches[from * n + to] |= reaches[via * n + to];
    return reaches;
}

static Part take_part(Arena *arena, const Part *part, const int *members, int size) {
    Part taken = part_make(arena, size, part->term_count);
    for (int term = 0; term < part->term_count; term++) {
        taken.matrix[term] = arena_doubles(arena, (size_t)size * size);
        for (int k = 0; k < size * size; k++)
            taken.matrix[term][k] =
                part->matrix[term][members[k / size] * part->size + members[k % size]];
    }
    return taken;
}

// The sets of components that all affect each other, each balanced. Returns how many there are.
static int split_by_zeros(Arena *arena, const Part *part, Part **parts) {
    int n = part->size, count = 0, *members = arena_new(arena, int, n);
    const bool *reaches = find_reach(arena, part);
    *parts = arena_new(arena, Part, n);
    for (int leader = 0; leader < n; leader++) {
        int size = 0;
        for (int other = 0; other < n; other++)
            if (reaches[leader * n + other] && reaches[other * n + leader])
                members[size++] = other;
        if (members[0] != leader)
            continue;
        (*parts)[count] = take_part(arena, part, members, size);
        balance(arena, &(*parts)[count++]);
    }
    return count;
}

// Qᵀ·matrix·Q, with what is only rounding error set to zero.
static double *rotate(Arena *arena, int n, const double *matrix, const double *basis) {
    size_t entries = (size_t)n * n;
    double *half = arena_doubles(arena, entries), *rotated = arena_doubles(arena, entries);
    dense_add_product(n, n, n, 1, matrix, basis, half);
    dense_add_product(n, n, n, 1, dense_from_rows(arena, n, basis), half, rotated);
    double rounding = 16 * DBL_EPSILON * sqrt(sum_of_squares(matrix, entries));
    for (size_t k = 0; k < entries; k++)
        if (fabs(rotated[k]) <= rounding)
            rotated[k] = 0;
    return rotated;
}

// If any basis makes every matrix triangular, the Schur basis of a generic mixture usually does.
static bool rotate_to_schur_basis(Arena *arena, const Part *part, Part *rotated) {
    int n = part->size;
    size_t entries = (size_t)n * n;
    double *mixture = arena_doubles(arena, entries), *basis = arena_doubles(arena, entries);
    for (int term = 0; term < part->term_count; term++) {
        double norm = sqrt(sum_of_squares(part->matrix[term], entries));
        double share = 1 / (1 + term * (M_PI - 1)); // no whole multiples of these cancel
        for (size_t k = 0; norm > 0 && k < entries; k++)
            mixture[k] += share * part->matrix[term][k] / norm;
    }
    if (!dense_schur_basis(n, mixture, basis))
        return false;
    *rotated = part_make(arena, n, part->term_count);
    for (int term = 0; term < part->term_count; term++)
        rotated->matrix[term] = rotate(arena, n, part->matrix[term], basis);
    return true;
}

static void add_block(Splitter *splitter, const Part *part) {
    double *norm = arena_doubles(splitter->arena, part->term_count);
    for (int term = 0; term < part->term_count; term++)
        norm[term] = dense_norm(part->size, part->matrix[term]);
    splitter->blocks[splitter->count++] =
        (EquationBlock){part->size, (const double *const *)part->matrix, norm};
    if (part->size > splitter->largest)
        splitter->largest = part->size;
}

static void add_coupled_part(Splitter *splitter, const Part *part) {
    Part rotated, *parts = NULL;
    int count = 1;
    if (part->size > 1 && rotate_to_schur_basis(splitter->arena, part, &rotated))
        count = split_by_zeros(splitter->arena, &rotated, &parts);
    if (count == 1) // The rotation gained nothing, so keep the exact entries.
        add_block(splitter, part);
    else
        for (int i = 0; i < count; i++)
            add_block(splitter, &parts[i]);
}

static Equation make(Arena *arena, const LinearLoop *loop, bool splits) {
    Part whole = part_make(arena, loop->dimension, loop->term_count), *parts;
    double *delays = arena_doubles(arena, loop->term_count);
    for (int term = 0; term < loop->term_count; term++) {
        whole.matrix[term] = dense_from_rows(arena, whole.size, loop->terms[term].matrix);
        delays[term] = (double)loop->terms[term].delay;
    }
    Splitter splitter = {.arena = arena, .blocks = arena_new(arena, EquationBlock, whole.size)};
    if (splits)
        for (int i = 0, count = split_by_zeros(arena, &whole, &parts); i < count; i++)
            add_coupled_part(&splitter, &parts[i]);
    else
        add_block(&splitter, &whole);
    return (Equation){.blocks = splitter.blocks,
                      .block_count = splitter.count,
                      .largest_block = splitter.largest,
                      .term_count = loop->term_count,
                      .alpha = loop->alpha,
                      .momentum = loop->momentum,
                      .delays = delays,
                      .varied = loop->term_count - 1,
                      .varied_delay = NAN,
                      .discrete = true};
}

Equation equation_make(Arena *arena, const LinearLoop *loop) {
    return make(arena, loop, true);
}

Equation equation_unsplit(Arena *arena, const LinearLoop *loop) {
    return make(arena, loop, false);
}

double equation_norm(const Equation *equation, const EquationBlock *block) {
    double sum = 0;
    for (int term = 0; term < equation->term_count; term++)
        sum += fabs(equation_weight(equation, term)) * block->norm[term];
    return sum;
}

bool equation_is_workable(const Equation *equation) {
    for (int i = 0; i < equation->block_count; i++) {
        double norm = equation_norm(equation, &equation->blocks[i]);
        if (norm != 0 && !(equation_scale_is_workable(norm) &&
                           equation_scale_is_workable(equation_step(equation) * norm)))
            return false;
    }
    return equation->blocks;
}

static Lag lag_of(Arena *arena, const Equation *equation, const EquationBlock *block, int term) {
    double weight = equation_weight(equation, term);
    return (Lag){
        dense_scaled(arena, weight, block->matrix[term], (size_t)block->size * block->size),
        fabs(weight) * block->norm[term], equation_delay(equation, term)};
}

// Until its norm is taken, a sum has NaN there.
static void add_to_lag(Arena *arena, Lag *lag, const double *matrix, size_t entries) {
    double *sum = isnan(lag->norm) ? (double *)lag->matrix
                                   : arena_copy(arena, lag->matrix, entries * sizeof *sum);
    for (size_t k = 0; k < entries; k++)
        sum[k] += matrix[k];
    *lag = (Lag){sum, NAN, lag->delay};
}

int equation_lags(Arena *arena, const Equation *equation, const EquationBlock *block, Lag **lags) {
    Lag *list = *lags = arena_new(arena, Lag, equation->term_count);
    int count = 0, kept = 0;
    for (int term = 0; term < equation->term_count; term++) {
        if (term == equation->varied || block->norm[term] == 0)
            continue;
        Lag lag = lag_of(arena, equation, block, term);
        int same = 0;
        while (same < count && list[same].delay != equation->delays[term])
            same++;
        if (same == count)
            list[count++] = lag;
        else
            add_to_lag(arena, &list[same], lag.matrix, (size_t)block->size * block->size);
    }
    list[count++] = lag_of(arena, equation, block, equation->varied);
    for (int i = 0; i < count; i++) {
        if (isnan(list[i].norm))
            list[i].norm = dense_norm(block->size, list[i].matrix);
        if (list[i].norm != 0)
            list[kept++] = list[i];
    }
    return kept;
}

double equation_load(const Equation *equation) {
    Arena arena = {0};
    double load = 0;
    for (int i = 0; i < equation->block_count; i++) {
        const EquationBlock *block = &equation->blocks[i];
        Lag *lags;
        double norm = 0, delays = 0;
        for (int j = 0, count = equation_lags(&arena, equation, block, &lags); j < count; j++) {
            norm += lags[j].norm;
            delays += lags[j].delay;
        }
        load += block->size * block->size * fmin(equation_step(equation) * norm, M_PI) * delays;
    }
    arena_free(&arena);
    return load;
}
