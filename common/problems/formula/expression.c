#include "formula/expression.h"

#include "formula/covariance.h"
#include "formula/dialect.h"
#include "formula/expectation.h"

#include <math.h>
#include <string.h>

static const double ROOT_TOLERANCE = 1e-2; // people round the roots that they type

// Whether a small move of the variables that formula i names could make it zero.
static bool is_near_zero(const Expression *expression, Compiled *compiled, size_t i,
                         size_t *indices) {
    size_t p = expression->problem.dimension;
    double value = formula_value(compiled->f[i]), reach = 0;
    size_t count = formula_variables(expression->f.texts[i], "x", indices, 0, p);
    for (size_t j = 0; j < count; j++) {
        double *x = compiled->x + indices[j];
        reach += fabs(formula_slope(compiled->f[i], x)) * ROOT_TOLERANCE * fmax(fabs(*x), 1e-3);
    }
    return value == 0 || fabs(value) <= reach;
}

static void check_roots(Field roots, const Expression *expression) {
    const Problem *problem = &expression->problem;
    size_t p = problem->dimension;
    Arena scratch = {0};
    Compiled compiled = compiled_open(&scratch, problem);
    size_t *indices = arena_new(&scratch, size_t, p);
    for (size_t r = 0; r < problem->root_count; r++) {
        memcpy(compiled.x, problem->roots + r * p, p * sizeof(double));
        for (size_t i = 0; i < p && field_ok(roots); i++)
            if (!is_near_zero(expression, &compiled, i, indices))
                field_refuse(field_at(roots, r),
                             "is not a root, since f.%zu is %g there: correct it, or remove "
                             "`roots` (a bias belongs in the evaluator's noise.bias)",
                             i, formula_value(compiled.f[i]));
    }
    arena_free(&scratch);
}

static Expression *read_formulas(Field f, Field problem, const Site *site, size_t p) {
    Family families[] = {{"x", .limit = p}, {"w", .limit = MAX_FORMULAS}, {0}};
    Expression *expression = arena_new(f.reader->arena, Expression, 1);
    bool lacks_f = !f.json && site->own_dimension;
    if (!lacks_f)
        expression->f = formulas_read(f, families);
    dialect_read(problem, site->is_filled, (Formulas *[]){&expression->f, NULL});
    expression->problem = (Problem){.type = &EXPRESSION_PROBLEM,
                                    .dimension = p,
                                    .noise_inputs = families[1].used,
                                    .root_kind = ROOTS_MANY,
                                    .lacks_f = lacks_f};
    return expression;
}

static Problem *expression_read(Field field, const Site *site) {
    field_keys(field, NAMES("type", "f", "roots", "dialect"));
    Field f = field_get(field, "f");
    size_t p = f.json ? json_array_size(f.json) : min_size(site->own_dimension, MAX_FORMULAS);
    Expression *expression = read_formulas(f, field, site, max_size(p, 1));
    // With noise as an input, the roots depend on a distribution that only the user knows.
    if (problem_read_roots(field, &expression->problem) && field_ok(field) && site->files &&
        f.json && !expression->problem.noise_inputs)
        check_roots(field_get(field, "roots"), expression);
    return &expression->problem;
}

static Problem *expression_read_own(Field evaluator, Field problem, const Site *site,
                                    const Problem *whole) {
    Field f = field_get(evaluator, "f");
    size_t p = whole->dimension;
    if (max_size(json_array_size(f.json), 1) != p && json_array_size(f.json) <= MAX_FORMULAS)
        field_want(f, arena_print(f.reader->arena, "%zu formula%s, one for each component of theta",
                                  p, p > 1 ? "s" : ""));
    return &read_formulas(f, problem, site, p)->problem;
}

static bool expression_open(Evaluator *evaluator, Arena *arena, Failure *failure) {
    (void)failure;
    if (evaluator->twin) {
        evaluator->workspace = evaluator->twin->workspace;
        return true;
    }
    Compiled compiled = compiled_open(arena, evaluator->problem);
    evaluator->workspace = arena_copy(arena, &compiled, sizeof compiled);
    return true;
}

static bool expression_evaluate(Evaluator *evaluator, int64_t k, const double *theta, double *y,
                                Failure *failure) {
    (void)k, (void)failure;
    const Compiled *compiled = evaluator->workspace;
    size_t p = evaluator->problem->dimension, lanes = evaluator->paths.lanes;
    for (size_t lane = 0; lane < lanes; lane++) {
        for (size_t j = 0; j < p; j++)
            compiled->x[j] = theta[j * lanes + lane];
        for (size_t j = 0; j < evaluator->problem->noise_inputs; j++)
            compiled->w[j] = evaluator->inputs[j * lanes + lane];
        for (size_t j = 0; j < p; j++)
            y[j * lanes + lane] = formula_value(compiled->f[j]);
    }
    return true;
}

const ProblemType EXPRESSION_PROBLEM = {
    .name = "expression",
    .read = expression_read,
    .own_keys = NAMES("f"),
    .read_own = expression_read_own,
    .open = expression_open,
    .evaluate = expression_evaluate,
    .open_mean_field = expectation_open_mean_field,
    .mean = expectation_mean,
    .noise = covariance_noise,
};
