#include "analysis/equation.h"

#include "analysis/dense.h"

#include <float.h>

typedef struct {
    int size;
    double *matrix[TERM_COUNT];
} Pair;

typedef struct {
    Arena *arena;
    Block *blocks;
    int count, largest;
} Splitter;

// A diagonal similarity by powers of two, which is exact, and makes norms say what roots can do.
static void balance(Arena *arena, const Pair *pair) {
    int n = pair->size;
    if (n == 1)
        return;
    double *sizes = arena_doubles(arena, (size_t)n * n), *scale = arena_doubles(arena, n);
    for (int k = 0; k < n * n; k++)
        sizes[k] = k % (n + 1) ? fabs(pair->matrix[0][k]) + fabs(pair->matrix[1][k]) : 0;
    dense_balancing_scale(n, sizes, scale);
    for (int term = 0; term < TERM_COUNT; term++)
        for (int k = 0; k < n * n; k++)
            pair->matrix[term][k] *= scale[k / n] / scale[k % n];
}

// reaches[i·n + j]: whether a chain of non-zero entries leads from i to j (Warshall's closure).
static bool *find_reach(Arena *arena, const Pair *pair) {
    int n = pair->size;
    bool *reaches = arena_new(arena, bool, (size_t)n *n);
    for (int k = 0; k < n * n; k++)
        reaches[k] = k % (n + 1) == 0 || pair->matrix[0][k] != 0 || pair->matrix[1][k] != 0;
    for (int via = 0; via < n; via++)
        for (int from = 0; from < n; from++)
            if (reaches[from * n + via])
                for (int to = 0; to < n; to++)
                    reaches[from * n + to] |= reaches[via * n + to];
    return reaches;
}

static Pair take_part(Arena *arena, const Pair *pair, const int *members, int size) {
    Pair part = {.size = size};
    for (int term = 0; term < TERM_COUNT; term++) {
        part.matrix[term] = arena_doubles(arena, (size_t)size * size);
        for (int k = 0; k < size * size; k++)
            part.matrix[term][k] =
                pair->matrix[term][members[k / size] * pair->size + members[k % size]];
    }
    return part;
}

// The sets of components that all affect each other, each balanced. Returns how many there are.
static int split_by_zeros(Arena *arena, const Pair *pair, Pair **parts) {
    int n = pair->size, count = 0, *members = arena_new(arena, int, n);
    const bool *reaches = find_reach(arena, pair);
    *parts = arena_new(arena, Pair, n);
    for (int leader = 0; leader < n; leader++) {
        int size = 0;
        for (int other = 0; other < n; other++)
            if (reaches[leader * n + other] && reaches[other * n + leader])
                members[size++] = other;
        if (members[0] != leader)
            continue;
        (*parts)[count] = take_part(arena, pair, members, size);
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

// If any basis makes both matrices triangular, the Schur basis of a generic mixture usually does.
static bool rotate_to_schur_basis(Arena *arena, const Pair *pair, Pair *rotated) {
    int n = pair->size;
    size_t entries = (size_t)n * n;
    double *mixture = arena_doubles(arena, entries), *basis = arena_doubles(arena, entries);
    const double shares[TERM_COUNT] = {1, 1 / M_PI};
    for (int term = 0; term < TERM_COUNT; term++) {
        double norm = sqrt(sum_of_squares(pair->matrix[term], entries));
        for (size_t k = 0; norm > 0 && k < entries; k++)
            mixture[k] += shares[term] * pair->matrix[term][k] / norm;
    }
    if (!dense_schur_basis(n, mixture, basis))
        return false;
    rotated->size = n;
    for (int term = 0; term < TERM_COUNT; term++)
        rotated->matrix[term] = rotate(arena, n, pair->matrix[term], basis);
    return true;
}

static void add_block(Splitter *splitter, const Pair *pair) {
    Block *block = &splitter->blocks[splitter->count++];
    block->size = pair->size;
    for (int term = 0; term < TERM_COUNT; term++) {
        block->matrix[term] = pair->matrix[term];
        block->norm[term] = dense_norm(pair->size, pair->matrix[term]);
    }
    if (pair->size > splitter->largest)
        splitter->largest = pair->size;
}

static void add_coupled_part(Splitter *splitter, const Pair *pair) {
    Pair rotated, *parts = NULL;
    int count = 1;
    if (pair->size > 1 && rotate_to_schur_basis(splitter->arena, pair, &rotated))
        count = split_by_zeros(splitter->arena, &rotated, &parts);
    if (count == 1) // The rotation gained nothing, so keep the exact entries.
        add_block(splitter, pair);
    else
        for (int i = 0; i < count; i++)
            add_block(splitter, &parts[i]);
}

Equation equation_make(Arena *arena, const LinearLoop *loop) {
    Equation equation = {.alpha = loop->alpha, .discrete = true};
    Pair whole = {.size = loop->dimension}, *parts;
    for (int term = 0; term < TERM_COUNT; term++) {
        whole.matrix[term] = dense_from_rows(arena, whole.size, loop->terms[term].matrix);
        equation.delay[term] = (double)loop->terms[term].delay;
    }
    Splitter splitter = {.arena = arena, .blocks = arena_new(arena, Block, whole.size)};
    int count = split_by_zeros(arena, &whole, &parts);
    for (int i = 0; i < count; i++)
        add_coupled_part(&splitter, &parts[i]);
    equation.blocks = splitter.blocks;
    equation.block_count = splitter.count;
    equation.largest_block = splitter.largest;
    return equation;
}

double equation_load(const Equation *equation) {
    double load = 0;
    for (int i = 0; i < equation->block_count; i++) {
        const Block *block = &equation->blocks[i];
        double rate = equation->alpha * (block->norm[TERM_HELD] + block->norm[TERM_VARIED]);
        for (int term = 0; term < TERM_COUNT; term++)
            if (block->norm[term] > 0)
                load += block->size * block->size * fmin(rate, M_PI) * equation->delay[term];
    }
    return load;
}
