#include "reproduce/claim.h"

#include "results/metrics.h"

#include <math.h>
#include <stdarg.h>

static const char *const RELATION_NAMES[] = {"within", "below", "above"};

static json_t *add_claim(Trial *trial, const char *relation, json_t *expected, double tolerance,
                         bool holds, json_t *statement) {
    json_t *claim =
        json_pack("{so ss so so sb}", "statement", statement, "relation", relation, "expected",
                  expected, "tolerance", value_number(tolerance), "pass", holds);
    json_array_append_new(json_object_get(trial->findings, "claims"), claim);
    return claim;
}

void claim(Trial *trial, double measured, Expectation expected, const char *format, ...) {
    bool holds = expected.relation == RELATION_BELOW ? measured < expected.value
                 : expected.relation == RELATION_ABOVE
                     ? measured > expected.value
                     : fabs(measured - expected.value) <= expected.tolerance;
    va_list arguments;
    va_start(arguments, format);
    json_t *added = add_claim(trial, RELATION_NAMES[expected.relation],
                              value_number(expected.value), expected.tolerance,
                              holds && isfinite(measured), json_vsprintf(format, arguments));
    va_end(arguments);
    metrics_put(added, "measured", measured, "the measurement gave no finite number");
}

void claim_equal(Trial *trial, json_t *measured, const char *expected, const char *format, ...) {
    json_t *wanted = json_loads(expected, JSON_DECODE_ANY, NULL);
    va_list arguments;
    va_start(arguments, format);
    json_t *added = add_claim(trial, "equal", wanted, 0, json_equal(measured, wanted),
                              json_vsprintf(format, arguments));
    va_end(arguments);
    if (measured && !json_is_null(measured))
        json_object_set(added, "measured", measured);
    else
        metrics_put(added, "measured", NAN, "the measurement gave no answer");
}

bool claim_holds(const json_t *claim) {
    return json_is_true(json_object_get(claim, "pass"));
}

// With enough digits to see the tolerance.
static const char *describe(Arena *arena, const json_t *claim, const char *key) {
    const json_t *value = json_object_get(claim, key);
    if (!json_is_real(value))
        return json_is_null(value) ? "unknown" : value_print(arena, value);
    double tolerance = trial_number(claim, "tolerance");
    double digits =
        tolerance > 0 ? log10(fabs(trial_number(claim, "expected")) / tolerance) + 2 : 0;
    return arena_print(arena, "%.*g", (int)fmin(fmax(digits, 4), 12), json_real_value(value));
}

const char *claim_expected(Arena *arena, const json_t *claim) {
    const char *value = describe(arena, claim, "expected");
    const char *relation = json_string_value(json_object_get(claim, "relation"));
    double tolerance = trial_number(claim, "tolerance");
    if (text_find(relation, NAMES("below", "above")) >= 0)
        return arena_print(arena, "%s %s", relation, value);
    return tolerance > 0 ? arena_print(arena, "%s ± %.2g", value, tolerance) : value;
}

const char *claim_measured(Arena *arena, const json_t *claim) {
    return describe(arena, claim, "measured");
}

void claim_series(json_t *figure, const char *name, SeriesStyle style, const double *x,
                  const double *y, size_t count) {
    figure_add_series(figure, name, style, x, y, 0);
    json_t *all = json_object_get(figure, "series");
    json_t *series = json_array_get(all, json_array_size(all) - 1);
    json_object_set_new(series, "x", value_vector(x, count));
    json_object_set_new(series, "y", value_vector(y, count));
}

void claim_view(json_t *figure, const char *axis, double from, double to) {
    json_object_set_new(json_object_get(figure, axis), "range",
                        value_vector((double[]){from, to}, 2));
}

void claim_zero_line(json_t *figure) {
    json_object_set_new(json_object_get(figure, "y"), "zero", json_true());
}
