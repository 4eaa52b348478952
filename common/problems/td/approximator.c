#include "td/approximator.h"

#include "model/elementary.h"
#include "model/lanes.h"
#include "model/problem.h"

#include <string.h>

enum { MAX_HIDDEN = 10000 };

// A list with text in it is formulas in the state. But if none names the state, and each state has
// one, it is a column of numbers. Stored runs have such a column worked out already.
static bool is_table(const json_t *features, size_t states, bool is_filled) {
    bool has_text = false, names_state = false;
    for (size_t i = 0; i < json_array_size(features); i++) {
        const char *text = json_string_value(json_array_get(features, i));
        has_text |= text != NULL;
        names_state |= text && formula_variables(text, "s", NULL, 0, 0);
    }
    return !json_is_string(features) &&
           (!has_text || (!is_filled && !names_state && json_array_size(features) == states));
}

static void read_features(Field field, bool is_filled, Approximator *approximator) {
    const Chain *chain = approximator->chain;
    json_t *first = json_array_get(field.json, 0);
    if (chain->states && is_table(field.json, chain->states, is_filled)) {
        approximator->inputs = max_size(json_array_size(first), 1);
        approximator->table = json_is_number(first) || json_is_string(first)
                                  ? field_vector(field, chain->states)
                                  : field_table(field, chain->states, approximator->inputs);
        return;
    }
    approximator->features = formulas_read(field, (Family[]){{"s", .limit = chain->size}, {0}});
    approximator->inputs = approximator->features.count;
}

static void read_value(Field field, Approximator *approximator) {
    const Chain *chain = approximator->chain;
    Family families[] = {{"x", .limit = MAX_FORMULAS}, {"s", .limit = chain->size}, {0}};
    approximator->value = formulas_read(field, families);
    approximator->inputs = chain->size;
    approximator->dimension = families[0].used;
    if (approximator->value.count != 1 && approximator->value.count != chain->states)
        field_want(field, chain->states ? "one formula, or one for each state" : "one formula");
    if (!approximator->dimension)
        field_refuse(field, "has nothing to learn: name the parameters x0, x1, ...");
}

Approximator approximator_read(Field field, const Chain *chain, bool is_filled) {
    Field features = field_get(field, "features"), value = field_get(field, "value");
    Field hidden = field_get(field, "hidden");
    Approximator approximator = {.chain = chain};
    if (!features.json == !value.json)
        field_refuse(field, "needs one approximator: give either `features`, a row for each "
                            "state, or `value`, a formula such as \"x0 + x1*s0^2\"");
    if (value.json && hidden.json)
        field_refuse(hidden, "a network works on `features`: remove `hidden` or `value`");
    if (value.json) {
        read_value(value, &approximator);
        return approximator;
    }
    read_features(features, is_filled, &approximator);
    approximator.hidden = hidden.json ? (size_t)field_integer(hidden, 0, MAX_HIDDEN) : 0;
    approximator.dimension = approximator.hidden
                                 ? approximator.hidden * (approximator.inputs + 2) + 1
                                 : approximator.inputs;
    if (approximator.dimension > MAX_DIMENSIONS)
        field_refuse(field, "has %zu parameters, over the limit of %d: use fewer",
                     approximator.dimension, MAX_DIMENSIONS);
    return approximator;
}

Estimator estimator_open(Arena *arena, const Approximator *approximator, size_t lanes) {
    Estimator estimator = {.approximator = approximator,
                           .lanes = lanes,
                           .x = arena_doubles(arena, approximator->dimension),
                           .s = arena_doubles(arena, approximator->chain->size),
                           .rows = arena_new(arena, uint32_t, lanes),
                           .units = arena_doubles(arena, approximator->hidden * lanes),
                           .gradient = arena_doubles(arena, approximator->dimension * lanes)};
    Family families[] = {{"x", .values = estimator.x}, {"s", .values = estimator.s}, {0}};
    estimator.formulas = formulas_compile(
        arena, approximator->value.count ? approximator->value : approximator->features, families);
    return estimator;
}

static void take_lane(const double *vector, size_t size, size_t lanes, size_t lane, double *out) {
    for (size_t j = 0; j < size; j++)
        out[j] = vector[j * lanes + lane];
}

void estimator_observe(Estimator *estimator, const double *state, double *restrict seen) {
    const Approximator *approximator = estimator->approximator;
    size_t inputs = approximator->inputs, lanes = estimator->lanes;
    if (approximator->value.count)
        memcpy(seen, state, inputs * lanes * sizeof *seen);
    if (approximator->table) {
        for (size_t lane = 0; lane < lanes; lane++)
            estimator->rows[lane] = (uint32_t)(int32_t)state[lane];
        vector_gather(approximator->table, estimator->rows, inputs, lanes, seen);
    }
    for (size_t lane = 0; approximator->features.count && lane < lanes; lane++) {
        take_lane(state, approximator->chain->size, lanes, lane, estimator->s);
        for (size_t j = 0; j < inputs; j++)
            seen[j * lanes + lane] = formula_value(estimator->formulas[j]);
    }
}

// out[lane] = bias[lane] + the sum over j of a[j][lane] * b[j][lane]. `bias` may be NULL.
__attribute__((nonnull(1, 2))) KERNEL static void
dot(const double *a, const double *b, size_t size, size_t lanes, const double *bias, double *out) {
    if (lanes == 1) {
        double sum = bias ? *bias : 0;
        for (size_t j = 0; j < size; j++)
            sum += a[j] * b[j];
        *out = sum;
    }
    for (size_t lane = 0; lanes > 1 && lane < lanes; lane += 2 * QUAD) {
        Quad low = bias ? QUAD_AT(bias + lane) : (Quad){0};
        Quad high = bias ? QUAD_AT(bias + lane + QUAD) : (Quad){0};
        for (size_t at = lane; at < size * lanes; at += lanes) {
            low += QUAD_AT(a + at) * QUAD_AT(b + at);
            high += QUAD_AT(a + at + QUAD) * QUAD_AT(b + at + QUAD);
        }
        QUAD_AT(out + lane) = low;
        QUAD_AT(out + lane + QUAD) = high;
    }
}

static void network_value(Estimator *estimator, const double *theta, const double *seen,
                          double *value) {
    size_t inputs = estimator->approximator->inputs, hidden = estimator->approximator->hidden;
    size_t lanes = estimator->lanes;
    for (size_t unit = 0; unit < hidden; unit++, theta += (inputs + 1) * lanes)
        dot(theta, seen, inputs, lanes, theta + inputs * lanes, estimator->units + unit * lanes);
    elementary_tanh(estimator->units, hidden * lanes);
    dot(theta, estimator->units, hidden, lanes, theta + hidden * lanes, value);
}

// After network_value at the same point.
KERNEL static void network_gradient(Estimator *estimator, const double *theta, const double *seen) {
    size_t inputs = estimator->approximator->inputs, hidden = estimator->approximator->hidden;
    size_t lanes = estimator->lanes, outer = hidden * (inputs + 1) * lanes;
    const double *units = estimator->units;
    for (size_t unit = 0; unit < hidden; unit++) {
        double *restrict weights = estimator->gradient + unit * (inputs + 1) * lanes;
        double *restrict bias = weights + inputs * lanes;
        for (size_t lane = 0, at = unit * lanes; lane < lanes; lane++, at++)
            bias[lane] = theta[outer + at] * (1 - units[at] * units[at]);
        for (size_t j = 0; j < inputs; j++)
            for (size_t lane = 0; lane < lanes; lane++)
                weights[j * lanes + lane] = bias[lane] * seen[j * lanes + lane];
    }
    memcpy(estimator->gradient + outer, units, hidden * lanes * sizeof *units);
    for (size_t lane = 0; lane < lanes; lane++)
        estimator->gradient[outer + hidden * lanes + lane] = 1;
}

static void formula_values(Estimator *estimator, const double *theta, const double *seen,
                           double *value, double *gradient) {
    const Approximator *approximator = estimator->approximator;
    size_t p = approximator->dimension, lanes = estimator->lanes;
    for (size_t lane = 0; lane < lanes; lane++) {
        take_lane(theta, p, lanes, lane, estimator->x);
        take_lane(seen, approximator->inputs, lanes, lane, estimator->s);
        size_t own =
            approximator->value.count > 1 ? chain_index(approximator->chain, seen[lane]) : 0;
        value[lane] = formula_value(estimator->formulas[own]);
        for (size_t j = 0; gradient && j < p; j++)
            gradient[j * lanes + lane] = formula_slope(estimator->formulas[own], estimator->x + j);
    }
}

void estimator_value(Estimator *estimator, const double *theta, const double *seen, double *value) {
    const Approximator *approximator = estimator->approximator;
    if (approximator->value.count)
        formula_values(estimator, theta, seen, value, NULL);
    else if (approximator->hidden)
        network_value(estimator, theta, seen, value);
    else
        dot(theta, seen, approximator->inputs, estimator->lanes, NULL, value);
}

const double *estimator_gradient(Estimator *estimator, const double *theta, const double *seen,
                                 double *value) {
    if (estimator->approximator->value.count) {
        formula_values(estimator, theta, seen, value, estimator->gradient);
        return estimator->gradient;
    }
    estimator_value(estimator, theta, seen, value);
    if (!estimator->approximator->hidden)
        return seen;
    network_gradient(estimator, theta, seen);
    return estimator->gradient;
}
