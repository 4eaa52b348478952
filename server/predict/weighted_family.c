#include "predict/weighted_family.h"

#include "formula/weight.h"

enum { WEIGHTS_AT_ONCE = 256 };

typedef struct {
    EquationFamily family;
    Judge held;
    Equilibria equilibrium;
    const EvaluatorPlan *plan;
    size_t varied;
    // Compiling the formula costs more than a root count, so this keeps the weights from a delay
    // on.
    struct {
        int64_t first;
        double values[WEIGHTS_AT_ONCE + 1];
    } * weights;
} Family;

static double weight_at(const Family *family, double delay) {
    int64_t whole = (int64_t)delay, first = whole - whole % WEIGHTS_AT_ONCE;
    if (first != family->weights->first) {
        Arena scratch = {0};
        const double *table =
            weight_table(&scratch, family->plan->weight, first, first + WEIGHTS_AT_ONCE);
        for (size_t k = 0; k <= WEIGHTS_AT_ONCE; k++)
            family->weights->values[k] = table[k];
        family->weights->first = first;
        arena_free(&scratch);
    }
    const double *near = family->weights->values + (whole - first);
    return delay == (double)whole ? near[0]
                                  : near[0] + (delay - (double)whole) * (near[1] - near[0]);
}

// Gives the equation the blocks of the equilibrium that this weight makes.
static void relinearise(const Family *family, Arena *arena, double weight, Equation *equation,
                        Effort *effort) {
    const Scenario *scenario = family->held.scenario;
    double *shares =
        arena_copy(arena, family->held.delays.shares, scenario->evaluator_count * sizeof *shares);
    for (size_t copy = 0; copy < family->plan->model.count; copy++)
        shares[family->varied + copy] = weight;
    double work = 0;
    const Equilibria *moved =
        equilibria_reweigh(arena, &family->equilibrium, scenario, shares, &work);
    Equation split = {0};
    if (!moved->tangents->reason)
        split = linearisation_make_quiet(arena, scenario, moved, 0, family->held.effort).equation;
    effort_spend(effort, work + 20 * (double)scenario->evaluator_count +
                             10 * solver_eigenvalues_cost(split.largest_block) + 1e4);
    equation->blocks = split.blocks;
    equation->block_count = split.block_count;
    equation->largest_block = split.largest_block;
}

static Equation equation_at(const EquationFamily *base, Arena *arena, const Equation *from,
                            double delay, Effort *effort) {
    const Family *family = (const Family *)base;
    const Scenario *scenario = family->held.scenario;
    Equation equation = equation_at_delay(*from, delay);
    double *weights = arena_copy(arena, from->weights, (size_t)from->term_count * sizeof *weights);
    double weight = weights[from->varied] = weight_at(family, delay);
    equation.weights = weights;
    bool may_change =
        scenario->problem->root_kind != ROOTS_AFFINE || family->equilibrium.is_line_fragile;
    if (isfinite(weight) && may_change && family->equilibrium.is_shifted && from->term_count > 1)
        relinearise(family, arena, weight, &equation, effort);
    if (scenario->alpha.power > 0) {
        equation = equation_of_dde(equation_at_delay(equation, 0));
        equation.delays = arena_doubles(arena, (size_t)from->term_count);
    }
    if (!isfinite(weight) || !equation_is_workable(&equation))
        equation.blocks = NULL, equation.block_count = 0;
    return equation;
}

const EquationFamily *weighted_family(Arena *arena, const Judge *held, size_t index,
                                      size_t varied) {
    const EvaluatorPlan *plan = &held->scenario->evaluators[varied];
    if (!plan->weight)
        return NULL;
    Family *family = arena_new(arena, Family, 1);
    *family = (Family){{equation_at}, *held,  equilibria_only(held->equilibria, index),
                       plan,          varied, arena_allocate(arena, 1, sizeof *family->weights)};
    family->weights->first = -1;
    return &family->family;
}
