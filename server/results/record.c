#include "results/record.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = RECORD_LONGEST_NUMBER, LONGEST_LISTED = sizeof "10000000," - 1 };
enum { OWN_FIELDS = 8, EVALUATOR_FIELDS = 9, LONGEST_FIELD = LONGEST_NUMBER + 16 }; // with its key

size_t record_list_capacity(const Scenario *scenario) {
    size_t capacity = 0;
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        capacity += pick_list_capacity(&scenario->evaluators[i].delay);
    return capacity;
}

size_t record_longest_line(const Scenario *scenario) {
    size_t bytes = (size_t)(OWN_FIELDS + LARGEST_LOGGED_THETA) * LONGEST_FIELD;
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        bytes += EVALUATOR_FIELDS * (strlen(scenario->evaluators[i].model.name) + LONGEST_FIELD);
    return bytes + record_list_capacity(scenario) * LONGEST_LISTED;
}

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

typedef enum { COPY, DELAY, COUNT, DELAYS, RTT, NETWORK, QUEUE, COMPUTE, INJECTED } EvaluatorField;
static const char *const SUFFIXES[EVALUATOR_FIELDS] = {
    "_copy", "_delay", "_count", "_delays", "_rtt", "_network", "_queue", "_compute", "_injected"};

static char *put_list(char *at, Pick pick) {
    for (int32_t j = 0; j < pick.count; j++)
        at = put_digits(stpcpy(at, j ? "," : "["), pick.list[j], 1);
    return stpcpy(at, "]");
}

static inline char *put_value(char *at, EvaluatorField field, size_t copy, Pick pick,
                              const Trip *trip) {
    if (field == COPY || field == COUNT)
        return put_digits(at, field == COPY ? (int64_t)copy : pick.count, 1);
    if (!pick.count || (field == DELAYS && !pick.list))
        return stpcpy(at, "null");
    if (field == DELAY || field == DELAYS)
        return field == DELAY ? put_digits(at, pick.delay, 1) : put_list(at, pick);
    const Nanoseconds times[] = {trip->rtt, trip_network(trip), trip->queue, trip->compute,
                                 trip->injected};
    return put_seconds(at, max_i64(times[field - RTT], 0));
}

// With copies, each field is a list over those that had a reply used. Only a lone mobile or cloud
// has its fields when none had.
static char *put_evaluator(char *at, const EvaluatorPlan *plan, const Pick *picks,
                           const Trip *trips) {
    size_t count = plan->model.count;
    bool is_due = count == 1 && plan->model.stream < FIRST_FREE_STREAM, has_list = false;
    for (size_t copy = 0; copy < count; copy++) {
        is_due |= picks[copy].count > 0;
        has_list |= picks[copy].list != NULL;
    }
    for (EvaluatorField field = count > 1 ? COPY : DELAY; is_due && field <= INJECTED; field++) {
        if ((field == COUNT && !plan->delay.use_each) || (field == DELAYS && !has_list))
            continue;
        at = put_key(at, plan->model.name, SUFFIXES[field]);
        if (count == 1) {
            at = put_value(at, field, 0, *picks, trips);
            continue;
        }
        char *opening = at;
        for (size_t copy = 0; copy < count; copy++)
            if (picks[copy].count)
                at = put_value(stpcpy(at, ","), field, copy, picks[copy], &trips[copy]);
        *opening = '[';
        *at++ = ']';
    }
    return at;
}

char *record_print(const StepRecord *record, const Scenario *scenario, char *line) {
    char *at = put_digits(stpcpy(line, RECORD_OPENING), record->n, 1);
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
    FOR_EACH_GROUP(i, scenario)
        if (record->n)
            at = put_evaluator(at, &scenario->evaluators[i], record->picks + i, record->trips + i);
    return stpcpy(at, "}\n");
}

bool record_pick_fits(Pick pick, const DelayRule *rule) {
    return !pick.count ||
           (pick.delay >= rule->lo && pick_delay(pick, pick.count - 1) <= delay_reach(rule) &&
            (rule->use_each || pick.count == 1));
}
