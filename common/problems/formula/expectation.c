#include "formula/expectation.h"

#include "model/scenario.h"

#include <math.h>
#include <string.h>

static const double FORMULA_COST = 50;  // in multiplications
enum { PROBES = 128, REMEMBERED = 16 }; // groups whose shortfalls are kept at once

Compiled compiled_open(Arena *arena, const Problem *problem) {
    Compiled compiled = {.x = arena_doubles(arena, problem->dimension),
                         .w = arena_doubles(arena, problem->noise_inputs)};
    Family families[] = {{"x", .values = compiled.x}, {"w", .values = compiled.w}, {0}};
    compiled.f = formulas_compile(arena, ((const Expression *)problem)->f, families);
    return compiled;
}

// For a formula that is g(x) + h(w): how far the rule's mean is off, which no x changes.
struct Shortfall {
    const double *bias;
    double deviation, size;
};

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

// Returns the cost of its mean.
static double open_averager(MeanField *mean_field, Arena *arena, const Problem *problem,
                            const Average *averages) {
    const Expression *expression = (const Expression *)problem;
    size_t p = expression->f.count;
    double cost = 0;
    Averager *averager = (Averager *)mean_field->workspace + problem->own_number;
    *averager = (Averager){.expression = expression,
                           .compiled = compiled_open(arena, problem),
                           .inputs = arena_new(arena, Inputs, p),
                           .is_additive = arena_new(arena, bool, p),
                           .shortfalls = arena_new(arena, Shortfall, p * REMEMBERED),
                           .averages = averages};
    for (size_t i = 0; i < p && !mean_field->reason; i++) {
        Inputs *inputs = &averager->inputs[i];
        inputs->count =
            formula_variables(expression->f.texts[i], "w", inputs->indices, 0, MAX_NORMALS);
        if (inputs->count > MAX_NORMALS)
            mean_field->reason =
                "a formula names over 8 noise components, too many to average over";
        else
            cost += FORMULA_COST * (double)averages[inputs->count].rule.size;
        averager->is_additive[i] = !mean_field->reason && inputs->count > 1 &&
                                   p <= LARGEST_JACOBIAN && adds_its_noise(averager, expression, i);
    }
    return cost;
}

void expectation_open_mean_field(MeanField *mean_field, Arena *arena) {
    const Problem *problem = mean_field->problem;
    Average *averages = arena_new(arena, Average, MAX_NORMALS + 1);
    for (size_t count = 0; count <= MAX_NORMALS; count++)
        averages[count] = average_make(count);
    mean_field->workspace = arena_new(arena, Averager, 1 + problem->own_count);
    double cost = open_averager(mean_field, arena, problem, averages);
    for (size_t i = 0; i < problem->own_count; i++)
        cost = fmax(cost, open_averager(mean_field, arena, problem->owns[i], averages));
    mean_field->cost += cost;
}

Averager *averager_at(MeanField *mean_field, const EvaluatorModel *model, const double *theta) {
    Averager *averager =
        (Averager *)mean_field->workspace + (model ? model->problem->own_number : 0);
    size_t p = mean_field->problem->dimension;
    memcpy(averager->compiled.x, theta, p * sizeof *theta);
    averager->slot = model ? (model->stream - model->copy) % REMEMBERED : 0;
    averager->noise = model ? model->noise : (Noise){0};
    averager->deviation = noise_deviation(&averager->noise, theta, p);
    return averager;
}

void averager_set_noise(const Averager *averager, const Inputs *inputs, const double *z) {
    const double *bias = averager->noise.bias;
    for (size_t j = 0; j < inputs->count; j++) {
        size_t index = inputs->indices[j];
        averager->compiled.w[index] = (bias ? bias[index] : 0) + averager->deviation * z[j];
    }
}

typedef struct {
    const Averager *averager;
    size_t formula;
} Component;

static double component_at(void *context, const double *z) {
    const Component *component = context;
    const Averager *averager = component->averager;
    averager_set_noise(averager, &averager->inputs[component->formula], z);
    return formula_value(averager->compiled.f[component->formula]);
}

static bool may_scatter(const Averager *averager, size_t i) {
    return averager->is_additive[i] && averager->noise.relative == 0;
}

double averager_mean(Averager *averager, size_t i) {
    Component component = {averager, i};
    size_t normals = averager->inputs[i].count;
    double mean = average_checked(&averager->averages[normals], component_at, &component);
    if (!isnan(mean) || !may_scatter(averager, i))
        return mean;
    double rough = average_roughly(&averager->averages[normals], component_at, &component);
    Shortfall *known = &averager->shortfalls[i * REMEMBERED + averager->slot];
    if (isfinite(rough) &&
        (known->deviation != averager->deviation || known->bias != averager->noise.bias))
        *known = (Shortfall){averager->noise.bias, averager->deviation,
                             average_scattered(normals, component_at, &component) - rough};
    return rough + known->size;
}

void expectation_mean(MeanField *mean_field, const EvaluatorModel *model, const double *theta,
                      double *f) {
    Averager *averager = averager_at(mean_field, model, theta);
    for (size_t i = 0; i < mean_field->problem->dimension; i++)
        f[i] = averager_mean(averager, i);
}
