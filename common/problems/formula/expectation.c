#include "formula/expectation.h"

#include "formula/average.h"
#include "model/scenario.h"

#include <math.h>
#include <string.h>

static const double FORMULA_COST = 50; // in multiplications
static const double STRAIGHT = 1e-8;   // the part of a variance that rounding can leave over
enum { PROBES = 128 };

Compiled compiled_open(Arena *arena, const Problem *problem) {
    Compiled compiled = {.x = arena_doubles(arena, problem->dimension),
                         .w = arena_doubles(arena, problem->noise_inputs)};
    Family families[] = {{"x", .values = compiled.x}, {"w", .values = compiled.w}, {0}};
    compiled.f = formulas_compile(arena, ((const Expression *)problem)->f, families);
    return compiled;
}

// The noise components that one or two formulas name.
typedef struct {
    size_t indices[MAX_NORMALS], count;
} Inputs;

// For a formula that is g(x) + h(w): how far the rule's mean is off, which no x changes.
typedef struct {
    const double *bias;
    double deviation, size;
} Shortfall;

typedef struct {
    Compiled compiled;
    Inputs *inputs; // by formula
    bool *is_additive;
    Shortfall (*shortfalls)[MAX_EVALUATORS];
    Average averages[MAX_NORMALS + 1];
    uint32_t stream;
    Noise noise;
    double deviation;
} Averager;

// Whether a change of w changes formula i alike at two places, at many scales.
static bool adds_its_noise(Averager *averager, const Expression *expression, size_t i) {
    Arena scratch = {0};
    size_t named[LARGEST_JACOBIAN];
    const Inputs *inputs = &averager->inputs[i];
    size_t count = formula_variables(expression->f.texts[i], "x", named, 0, LARGEST_JACOBIAN);
    Random random =
        random_open(&scratch, (RandomStream){.paths.lanes = 1}, 2 * (count + inputs->count));
    bool is_additive = true, is_defined = false;
    for (int probe = 0; is_additive && probe < PROBES; probe++) {
        const double *z = random_draw(&random, probe), scale = pow(10, probe % 8 - 4);
        double mixed = 0, size = 0;
        for (size_t corner = 0; corner < 4; corner++) {
            for (size_t j = 0; j < count; j++)
                averager->compiled.x[named[j]] = scale * z[2 * j + corner % 2];
            for (size_t j = 0; j < inputs->count; j++)
                averager->compiled.w[inputs->indices[j]] = scale * z[2 * (count + j) + corner / 2];
            double value = formula_value(averager->compiled.f[i]);
            mixed += corner % 3 ? -value : value;
            size += fabs(value);
        }
        is_defined |= isfinite(size);
        is_additive = !(fabs(mixed) > 1e-12 * size);
    }
    arena_free(&scratch);
    return is_additive && is_defined;
}

void expectation_open_mean_field(MeanField *mean_field, Arena *arena) {
    const Expression *expression = (const Expression *)mean_field->problem;
    size_t p = mean_field->problem->dimension;
    Averager *averager = mean_field->workspace = arena_new(arena, Averager, 1);
    averager->compiled = compiled_open(arena, mean_field->problem);
    averager->inputs = arena_new(arena, Inputs, p);
    averager->is_additive = arena_new(arena, bool, p);
    averager->shortfalls = arena_allocate(arena, p, sizeof *averager->shortfalls);
    for (size_t count = 0; count <= MAX_NORMALS; count++)
        averager->averages[count] = average_make(count);
    for (size_t i = 0; i < p && !mean_field->reason; i++) {
        Inputs *inputs = &averager->inputs[i];
        inputs->count =
            formula_variables(expression->f.texts[i], "w", inputs->indices, 0, MAX_NORMALS);
        if (inputs->count > MAX_NORMALS)
            mean_field->reason =
                "a formula names over 8 noise components, too many to average over";
        else
            mean_field->cost += FORMULA_COST * (double)averager->averages[inputs->count].rule.size;
        averager->is_additive[i] = !mean_field->reason && inputs->count > 1 &&
                                   p <= LARGEST_JACOBIAN && adds_its_noise(averager, expression, i);
    }
}

static Averager *averager_at(MeanField *mean_field, const EvaluatorModel *model,
                             const double *theta) {
    Averager *averager = mean_field->workspace;
    size_t p = mean_field->problem->dimension;
    memcpy(averager->compiled.x, theta, p * sizeof *theta);
    averager->stream = model ? model->stream : 0;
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

static bool may_scatter(const Averager *averager, size_t i) {
    return averager->is_additive[i] && averager->noise.relative == 0;
}

static double formula_mean(Averager *averager, size_t i) {
    Product product = formula_alone(averager, i, NULL);
    double mean = mean_of(product);
    if (!isnan(mean) || !may_scatter(averager, i))
        return mean;
    double rough =
        average_roughly(&averager->averages[product.inputs->count], product_at, &product);
    Shortfall *known = &averager->shortfalls[i][averager->stream];
    if (isfinite(rough) &&
        (known->deviation != averager->deviation || known->bias != averager->noise.bias))
        *known =
            (Shortfall){averager->noise.bias, averager->deviation,
                        average_scattered(product.inputs->count, product_at, &product) - rough};
    return rough + known->size;
}

void expectation_mean(MeanField *mean_field, const EvaluatorModel *model, const double *theta,
                      double *f) {
    Averager *averager = averager_at(mean_field, model, theta);
    for (size_t i = 0; i < mean_field->problem->dimension; i++)
        f[i] = formula_mean(averager, i);
}

// Of formulas i and j, which name the inputs `both`.
static double covary(Averager *averager, const Inputs *both, size_t i, size_t j, double *variable) {
    const Formula *f = averager->compiled.f;
    Product product = {averager, both, 2, {f[i], f[j]}, .variable = variable};
    for (size_t n = 0; n < 2; n++)
        product.centres[n] = variable ? mean_of(formula_alone(averager, n ? j : i, variable))
                                      : formula_mean(averager, n ? j : i);
    double covariance = mean_of(product);
    return isnan(covariance) && !variable ? average_scattered(both->count, product_at, &product)
                                          : covariance;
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

static const char *covary_pair(MeanField *mean_field, size_t i, size_t j, double *covariance,
                               double *scatter) {
    const char *const *texts = ((const Expression *)mean_field->problem)->f.texts;
    Averager *averager = mean_field->workspace;
    size_t p = mean_field->problem->dimension, named[LARGEST_JACOBIAN];
    Inputs both = averager->inputs[i];
    both.count = formula_variables(texts[j], "w", both.indices, both.count, MAX_NORMALS);
    if (both.count > MAX_NORMALS)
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

const char *expectation_covariance(MeanField *mean_field, const EvaluatorModel *model,
                                   const double *theta, double *covariance, double *scatter) {
    size_t p = mean_field->problem->dimension;
    const char *reason = NULL;
    averager_at(mean_field, model, theta);
    for (size_t at = 0; mean_field->problem->noise_inputs && !reason && at < p * p; at++)
        reason = covary_pair(mean_field, at / p, at % p, covariance + at, scatter + at);
    return reason;
}
