#include "results/record.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_NUMBER = 32 };

static char *put_digits(char *at, int64_t value, int least_digits) {
    char digits[LONGEST_NUMBER];
    int count = 0;
    for (; value || count < least_digits; value /= 10)
        digits[count++] = (char)('0' + value % 10);
    while (count)
        *at++ = digits[--count];
    return at;
}

static char *put_seconds(char *at, Nanoseconds time) {
    at = put_digits(at, time / SECOND, 1);
    *at++ = '.';
    at = put_digits(at, time % SECOND, 9);
    while (at[-1] == '0' && at[-2] != '.')
        at--;
    return at;
}

static char *put_real(char *at, double value) {
    if (!isfinite(value))
        return stpcpy(at, "null");
    int length = strfromd(at, LONGEST_NUMBER, "%.17g", value);
    return strpbrk(at, ".e") ? at + length : stpcpy(at + length, ".0");
}

static char *put_key(char *at, const char *role, const char *name) {
    return stpcpy(stpcpy(stpcpy(stpcpy(at, ",\""), role), name), "\":");
}

static char *put_evaluator(char *at, const EvaluatorPlan *plan, Pick pick, const Trip *trip) {
    static const char *const TIME_NAMES[] = {"_rtt", "_network", "_compute", "_injected"};
    const Nanoseconds times[] = {trip->rtt, trip_network(trip), trip->compute, trip->injected};
    const char *role = plan->model.role;
    at = put_key(at, role, "_delay");
    at = pick.count ? put_digits(at, pick.delay, 1) : stpcpy(at, "null");
    if (plan->delay.use_each)
        at = put_digits(put_key(at, role, "_count"), pick.count, 1);
    for (size_t j = 0; j < COUNT_OF(times); j++) {
        at = put_key(at, role, TIME_NAMES[j]);
        at = pick.count ? put_seconds(at, max_i64(times[j], 0)) : stpcpy(at, "null");
    }
    return at;
}

char *record_print(const StepRecord *record, const Scenario *scenario, char *line) {
    char *at = put_digits(stpcpy(line, "{\"type\":\"step\",\"n\":"), record->n, 1);
    at = put_seconds(put_key(at, "", "t"), record->time);
    char *norm = put_key(at, "", "norm"), *norm_end = put_real(norm, record->norm);
    at = put_key(norm_end, "", "error");
    at = record->error == record->norm ? mempcpy(at, norm, (size_t)(norm_end - norm))
                                       : put_real(at, record->error);
    if (record->has_score)
        at = put_real(put_key(at, "", "loss"), record->score.loss);
    if (record->has_score && scenario->problem->has_accuracy)
        at = put_real(put_key(at, "", "accuracy"), record->score.accuracy);
    size_t p = scenario->problem->dimension;
    if (p <= LARGEST_LOGGED_THETA) {
        at = put_key(at, "", "theta");
        for (size_t j = 0; j < p; j++)
            at = put_real(stpcpy(at, j ? "," : "["), record->theta[j]);
        *at++ = ']';
    }
    for (size_t i = 0; record->n && i < scenario->evaluator_count; i++)
        at = put_evaluator(at, &scenario->evaluators[i], record->picks[i], &record->trips[i]);
    return stpcpy(at, "}\n");
}

static const json_t *get(const json_t *record, const EvaluatorPlan *plan, const char *name) {
    char key[LONGEST_NUMBER];
    stpcpy(stpcpy(key, plan->model.role), name);
    return json_object_get(record, key);
}

bool record_read_pick(const json_t *record, const Scenario *scenario, size_t i, Pick *pick) {
    const EvaluatorPlan *plan = &scenario->evaluators[i];
    const json_t *delay = get(record, plan, "_delay");
    *pick = (Pick){0, 0};
    if (json_is_null(delay))
        return true;
    json_int_t newest = json_integer_value(delay);
    json_int_t count = plan->delay.use_each ? json_integer_value(get(record, plan, "_count")) : 1;
    if (!json_is_integer(delay) || newest < plan->delay.lo || count < 1 ||
        count - 1 > plan->delay.hi - newest)
        return false;
    *pick = (Pick){(int32_t)newest, (int32_t)count};
    return true;
}
