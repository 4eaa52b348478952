#include "predict/tables.h"

#include "analysis/roots.h"
#include "analysis/trajectory.h"

#include <string.h>

enum { INTERVALS = 600, LOCUS_ROOTS = 12, TRAJECTORY_INTERVALS = 4000, MAX_COMPONENTS = 16 };
static const char OUT_OF_EFFORT[] = "cut short at the limit on work";

static Table table_make(Arena *arena, const FixedLoop *fixed, const char *header, size_t width,
                        size_t capacity) {
    bool constant = fixed->loop.alpha_power == 0;
    return (Table){header, width, 0, arena_doubles(arena, width * capacity),
                   constant ? NULL : "empty, since it needs a constant alpha"};
}

static void table_add(Table *table, const double *row) {
    memcpy(table->rows + table->count++ * table->width, row, table->width * sizeof *row);
}

// Coupled components make each point dear, so there are fewer.
static int64_t intervals_for(const Equation *equation) {
    int64_t size = equation->largest_block;
    return max_i64(16, INTERVALS / max_i64(1, size * size / 64 + equation->block_count / 32));
}

// Starts from the root at the delay before, and leaves this one's in its place.
static double growth_at(Equation equation, Complex *root, Effort *effort) {
    if (!equation.blocks)
        return NAN;
    Rightmost rightmost = roots_rightmost(&equation, *root, effort);
    *root = rightmost.root;
    return rightmost.accurate ? creal(rightmost.root) : NAN;
}

Table prediction_growth_table(Arena *arena, const FixedLoop *fixed, int64_t up_to,
                              double most_effort) {
    const Equation *equation = &fixed->equation;
    Table table = table_make(arena, fixed, "delay,tau,growth,dde_growth", 4, INTERVALS + 1);
    int64_t intervals = min_i64(up_to, intervals_for(equation));
    Effort effort = {most_effort};
    Complex root = NAN, dde_root = NAN;
    for (int64_t i = 0; i <= intervals && !table.note; i++) {
        int64_t whole_delay = i * up_to / max_i64(1, intervals);
        double delay = (double)whole_delay;
        Arena scratch = {0};
        Equation there = equation_moved(&scratch, equation, delay, &effort);
        double growth = growth_at(there, &root, &effort);
        double dde_growth = growth_at(equation_of_dde(there), &dde_root, &effort);
        arena_free(&scratch);
        if (effort.left < 0)
            table.note = OUT_OF_EFFORT;
        else
            table_add(&table, (double[]){delay, equation->alpha * delay, growth, dde_growth});
    }
    return table;
}

Table prediction_root_table(Arena *arena, const FixedLoop *fixed, int64_t up_to,
                            double most_effort) {
    Equation dde = equation_of_dde(fixed->equation);
    Table table = table_make(arena, fixed, "tau,re,im", 3, (INTERVALS + 1) * LOCUS_ROOTS);
    int64_t intervals = up_to > 0 ? intervals_for(&dde) : 0;
    Effort effort = {most_effort};
    Complex roots[LOCUS_ROOTS + 1], rightmost = NAN;
    int count = 0;
    for (int64_t i = 0; i <= intervals && !table.note; i++) {
        double delay = (double)(i * up_to) / (double)max_i64(1, intervals);
        Arena scratch = {0};
        Equation there = equation_moved(&scratch, &dde, delay, &effort);
        double growth = growth_at(there, &rightmost, &effort);
        roots[count] = rightmost;
        // Farther left than this, roots have no say in what a run looks like.
        double floor = fmin(growth, 0) - fmax(modulus(rightmost), 1 / fmax(delay, 1e-9)) / 2;
        count = roots_follow(&there, floor, roots, count + 1, LOCUS_ROOTS, &effort);
        arena_free(&scratch);
        if (effort.left < 0)
            table.note = OUT_OF_EFFORT;
        for (int j = 0; j < count && !table.note; j++)
            table_add(&table, (double[]){dde.alpha * delay, creal(roots[j]) / dde.alpha,
                                         cimag(roots[j]) / dde.alpha});
    }
    return table;
}

Table prediction_trajectory_table(Arena *arena, const FixedLoop *fixed, const double *history,
                                  double most_effort) {
    const LinearLoop *loop = &fixed->loop;
    Trajectory path = {.stride = (loop->steps - 1) / TRAJECTORY_INTERVALS + 1,
                       .width = (int)min_i64(loop->dimension * loop->copies, MAX_COMPONENTS)};
    const char *header = "n,t";
    for (int j = 0; j < path.width; j++)
        header = arena_print(arena, "%s,theta_%d", header, j);
    Table table = table_make(arena, fixed, header, 2 + path.width, TRAJECTORY_INTERVALS + 1);
    const char *no_path = fixed->linearisation->basis ? "the roots form a line or a plane"
                                                      : fixed->judge.equilibria->no_root;
    if (!table.note && no_path)
        table.note = arena_print(arena, "empty, since %s", no_path);
    if (!table.note && !trajectory_solve(arena, loop, history, &path, &(Effort){most_effort}))
        table.note = "empty, since the run is past the limit on work and memory";
    for (int64_t k = 0; k < path.count; k++) {
        double n = (double)(k * path.stride), row[2 + MAX_COMPONENTS] = {n, n * loop->alpha};
        memcpy(row + 2, path.rows + k * path.width, path.width * sizeof *row);
        table_add(&table, row);
    }
    return table;
}
