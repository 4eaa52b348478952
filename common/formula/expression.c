#include "formula/expression.h"

#include "formula/average.h"
#include "formula/formula.h"
#include "model/gauge.h"

#include <math.h>
#include <string.h>

static const double FORMULA_COST = 50;     // in multiplications
static const double ROOT_TOLERANCE = 1e-2; // people round the roots that they type
static const double STRAIGHT = 1e-8;       // the part of a variance that rounding can leave over

typedef struct {
    Problem problem;
    Formulas f;
} Expression;

// The formulas compiled, and the variables that they read.
typedef struct {
    Formula *f;
    double *x, *w;
} Compiled;

static Compiled compile(Arena *arena, const Problem *problem) {
    Compiled compiled = {.x = arena_doubles(arena, problem->dimension),
                         .w = arena_doubles(arena, problem->noise_inputs)};
    Family families[] = {{"x", .values = compiled.x}, {"w", .values = compiled.w}, {0}};
    compiled.f = formulas_compile(arena, ((const Expression *)problem)->f, families);
    return compiled;
}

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
    Compiled compiled = compile(&scratch, problem);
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

static Problem *expression_read(Field field, const Site *site) {
    field_keys(field, NAMES("type", "f", "roots"));
    Field f = field_get(field, "f");
    size_t p = max_size(json_array_size(f.json), 1);
    Family families[] = {{"x", .limit = p}, {"w", .limit = MOST_FORMULAS}, {0}};
    Expression *expression = arena_new(field.reader->arena, Expression, 1);
    expression->f = formulas_read(f, families);
    expression->problem = (Problem){.type = &EXPRESSION_PROBLEM,
                                    .dimension = p,
                                    .noise_inputs = families[1].used,
                                    .root_kind = ROOTS_MANY};
    // With noise as an input, the roots depend on a distribution that only the user knows.
    if (problem_read_roots(field, &expression->problem) && field_ok(field) && site->files &&
        !families[1].used)
        check_roots(field_get(field, "roots"), expression);
    return &expression->problem;
}

static bool expression_open(Evaluator *evaluator, Arena *arena, Failure *failure) {
    (void)failure;
    Compiled compiled = compile(arena, evaluator->problem);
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

// The noise components that one or two formulas name.
typedef struct {
    size_t indices[MOST_NORMALS], count;
} Inputs;

typedef struct {
    Compiled compiled;
    Inputs *inputs; // by formula
    Average averages[MOST_NORMALS + 1];
    Noise noise;
    double deviation;
} Averager;

static void expression_open_gauge(Gauge *gauge, Arena *arena) {
    const Expression *expression = (const Expression *)gauge->problem;
    size_t p = gauge->problem->dimension;
    Averager *averager = gauge->workspace = arena_new(arena, Averager, 1);
    averager->compiled = compile(arena, gauge->problem);
    averager->inputs = arena_new(arena, Inputs, p);
    for (size_t count = 0; count <= MOST_NORMALS; count++)
        averager->averages[count] = average_make(count);
    for (size_t i = 0; i < p && !gauge->reason; i++) {
        Inputs *inputs = &averager->inputs[i];
        inputs->count =
            formula_variables(expression->f.texts[i], "w", inputs->indices, 0, MOST_NORMALS);
        if (inputs->count > MOST_NORMALS)
            gauge->reason = "a formula names over 8 noise components, too many to average over";
        else
            gauge->cost += FORMULA_COST * (double)averager->averages[inputs->count].rule.size;
    }
}

static Averager *averager_at(Gauge *gauge, const EvaluatorModel *model, const double *theta) {
    Averager *averager = gauge->workspace;
    size_t p = gauge->problem->dimension;
    memcpy(averager->compiled.x, theta, p * sizeof *theta);
    averager->noise = model ? model->noise : (Noise){0};
    averager->deviation = noise_deviation(&averager->noise, theta, p);
    return averager;
}

// What is averaged over the noise: a product of formulas, each less its centre.
typedef struct {
    Averager *averager;
    const Inputs *inputs;
    size_t count;
    Formula formulas[2];
    double centres[2];
    double *variable;     // if set, slopes along it stand for the formulas' values
    const size_t *normal; // if set, this one of the inputs' standard normals is a factor too
} Product;

static double product_at(void *context, const double *z) {
    const Product *product = context;
    const Averager *averager = product->averager;
    const double *bias = averager->noise.bias;
    for (size_t j = 0; j < product->inputs->count; j++) {
        size_t index = product->inputs->indices[j];
        averager->compiled.w[index] = (bias ? bias[index] : 0) + averager->deviation * z[j];
    }
    double value = product->normal ? z[*product->normal] : 1;
    for (size_t i = 0; i < product->count; i++)
        value *= (product->variable ? formula_slope(product->formulas[i], product->variable)
                                    : formula_value(product->formulas[i])) -
                 product->centres[i];
    return value;
}

// Slopes are too inexact to check, and only correct the noise floor.
static double mean_of(Product product) {
    const Average *average = &product.averager->averages[product.inputs->count];
    return (product.variable ? average_roughly : average_checked)(average, product_at, &product);
}

static Product formula_alone(Averager *averager, size_t i, double *variable) {
    return (Product){
        averager, &averager->inputs[i], 1, {averager->compiled.f[i]}, .variable = variable};
}

static void expression_mean(Gauge *gauge, const EvaluatorModel *model, const double *theta,
                            double *f) {
    Averager *averager = averager_at(gauge, model, theta);
    for (size_t i = 0; i < gauge->problem->dimension; i++)
        f[i] = mean_of(formula_alone(averager, i, NULL));
}

// Of formulas i and j, which name the inputs `both`.
static double covary(Averager *averager, const Inputs *both, size_t i, size_t j, double *variable) {
    const Formula *f = averager->compiled.f;
    return mean_of((Product){averager,
                             both,
                             2,
                             {f[i], f[j]},
                             {mean_of(formula_alone(averager, i, variable)),
                              mean_of(formula_alone(averager, j, variable))},
                             .variable = variable});
}

// The part of formula i's variance that is linear in w.
static double linear_variance(Averager *averager, size_t i) {
    Product product = formula_alone(averager, i, NULL);
    double sum = 0;
    product.centres[0] = mean_of(product);
    for (size_t n = 0; n < product.inputs->count; n++) {
        product.normal = &n;
        sum += pow(mean_of(product), 2);
    }
    return sum;
}

static const char *covary_pair(Gauge *gauge, size_t i, size_t j, double *covariance,
                               double *scatter) {
    const char *const *texts = ((const Expression *)gauge->problem)->f.texts;
    Averager *averager = gauge->workspace;
    size_t p = gauge->problem->dimension, named[LARGEST_JACOBIAN];
    Inputs both = averager->inputs[i];
    both.count = formula_variables(texts[j], "w", both.indices, both.count, MOST_NORMALS);
    if (both.count > MOST_NORMALS)
        return "two formulas name over 8 noise components, too many to average over";
    if (both.count == averager->inputs[i].count + averager->inputs[j].count)
        return NULL; // they share no noise
    *covariance = covary(averager, &both, i, j, NULL);
    if (isnan(*covariance))
        return "a formula turns too fast in its noise to be averaged over: use simulate";
    if (i == j && averager->noise.correlation != 0 &&
        !(*covariance - linear_variance(averager, i) <= STRAIGHT * (*covariance + STRAIGHT)))
        return "correlated noise passes through a nonlinear formula: use simulate";
    for (size_t n = formula_variables(texts[i], "x", named, 0, p); n--;)
        *scatter += covary(averager, &both, i, j, averager->compiled.x + named[n]) / (double)p;
    return NULL;
}

static const char *expression_covariance(Gauge *gauge, const EvaluatorModel *model,
                                         const double *theta, double *covariance, double *scatter) {
    size_t p = gauge->problem->dimension;
    const char *reason = NULL;
    averager_at(gauge, model, theta);
    for (size_t at = 0; gauge->problem->noise_inputs && !reason && at < p * p; at++)
        reason = covary_pair(gauge, at / p, at % p, covariance + at, scatter + at);
    return reason;
}

const ProblemType EXPRESSION_PROBLEM = {
    .name = "expression",
    .read = expression_read,
    .open = expression_open,
    .evaluate = expression_evaluate,
    .open_gauge = expression_open_gauge,
    .mean = expression_mean,
    .covariance = expression_covariance,
};
