#include "results/record.h"

#include "data/cell.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 32, LONGEST_LISTED = sizeof "10000000," - 1 };
enum { OWN_FIELDS = 8, EVALUATOR_FIELDS = 7, LONGEST_FIELD = LONGEST_NUMBER + 16 }; // with its key
static const char OPENING[] = "{\"type\":\"step\",\"n\":";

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

static char *put_evaluator(char *at, const EvaluatorPlan *plan, Pick pick, const Trip *trip) {
    static const char *const TIME_NAMES[] = {"_rtt", "_network", "_compute", "_injected"};
    const Nanoseconds times[] = {trip->rtt, trip_network(trip), trip->compute, trip->injected};
    const char *role = plan->model.name;
    at = put_key(at, role, "_delay");
    at = pick.count ? put_digits(at, pick.delay, 1) : stpcpy(at, "null");
    if (plan->delay.use_each)
        at = put_digits(put_key(at, role, "_count"), pick.count, 1);
    if (pick.list) {
        at = put_key(at, role, "_delays");
        for (int32_t j = 0; j < pick.count; j++)
            at = put_digits(stpcpy(at, j ? "," : "["), pick.list[j], 1);
        *at++ = ']';
    }
    for (size_t j = 0; j < COUNT_OF(times); j++) {
        at = put_key(at, role, TIME_NAMES[j]);
        at = pick.count ? put_seconds(at, max_i64(times[j], 0)) : stpcpy(at, "null");
    }
    return at;
}

char *record_print(const StepRecord *record, const Scenario *scenario, char *line) {
    char *at = put_digits(stpcpy(line, OPENING), record->n, 1);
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

// Moves past `word` if the text starts with it.
static inline bool take_word(const char **at, const char *word) {
    const char *text = *at;
    for (; *word; word++, text++)
        if (*text != *word)
            return false;
    *at = text;
    return true;
}

// NaN for null, and for anything else that is no number, which it does not move past.
static double take_real(const char **at) {
    char text[LONGEST_NUMBER] = "", *end;
    size_t length = strcspn(*at, ",]}");
    double value;
    // Several times faster than strtod, and as exact.
    if (length < sizeof text && cell_number(memcpy(text, *at, length), '.', &value)) {
        *at += length;
        return value;
    }
    if (take_word(at, "null"))
        return NAN;
    value = strtod(*at, &end);
    bool is_number = end > *at;
    *at = end;
    return is_number ? value : NAN;
}

static bool is_count(double number, int64_t most) {
    return number >= 0 && number <= (double)most && number == floor(number);
}

static bool skip_field(const char **at) {
    *at += strcspn(*at, ",}");
    return true;
}

// What has been read of a line.
typedef struct {
    const char *const *roles;
    StepRecord *record;
    int32_t *unused; // room for lists
    size_t listed[MAX_PEERS];
} Parse;

static bool take_delay(const char **at, Pick *pick) {
    double delay = take_real(at);
    if (!is_count(delay, LONGEST_DELAY))
        return isnan(delay);
    pick->delay = (int32_t)delay;
    pick->count = pick->count ? pick->count : 1;
    return true;
}

static bool take_count(const char **at, Pick *pick) {
    double count = take_real(at);
    pick->count = is_count(count, LONGEST_DELAY + 1) ? (int32_t)count : 0;
    return pick->count == count;
}

static bool take_list(const char **at, Parse *parse, size_t i) {
    int32_t *list = parse->unused;
    size_t count = 0;
    while (take_word(at, count ? "," : "[")) {
        double delay = take_real(at);
        if (!is_count(delay, LONGEST_DELAY) || (count && delay <= list[count - 1]))
            return false;
        list[count++] = (int32_t)delay;
    }
    parse->record->picks[i].list = list;
    parse->listed[i] = count;
    parse->unused += count;
    return count && take_word(at, "]");
}

static bool take_rtt(const char **at, Trip *trip) {
    double seconds = take_real(at);
    trip->rtt = seconds >= 0 && seconds < 1e9 ? llround(seconds * 1e9) : 0;
    return true;
}

// `at` is just inside a key's quotes. False if the value is none that a run can have.
static bool take_field(const char **at, Parse *parse) {
    StepRecord *record = parse->record;
    // One name may begin another, so only a whole key counts.
    for (size_t i = 0; parse->roles[i]; i++) {
        const char *key = *at;
        if (!take_word(at, parse->roles[i]))
            continue;
        if (take_word(at, "_delay\":"))
            return take_delay(at, &record->picks[i]);
        if (take_word(at, "_count\":"))
            return take_count(at, &record->picks[i]);
        if (take_word(at, "_delays\":"))
            return take_list(at, parse, i);
        if (take_word(at, "_rtt\":"))
            return take_rtt(at, &record->trips[i]);
        *at = key;
    }
    if (take_word(at, "norm\":")) {
        record->norm = take_real(at);
    } else if (take_word(at, "error\":")) {
        record->error = take_real(at);
    } else if (take_word(at, "loss\":")) {
        record->score.loss = take_real(at);
        record->has_score = true;
    } else if (take_word(at, "accuracy\":")) {
        record->score.accuracy = take_real(at);
    } else if (take_word(at, "theta\":")) {
        for (size_t j = 0; j < LARGEST_LOGGED_THETA && take_word(at, j ? "," : "["); j++)
            record->theta[j] = take_real(at);
        return take_word(at, "]");
    } else {
        return skip_field(at);
    }
    return true;
}

static bool lists_agree(const Parse *parse) {
    for (size_t i = 0; parse->roles[i]; i++) {
        Pick pick = parse->record->picks[i];
        if (pick.list && (parse->listed[i] != (size_t)pick.count || pick.list[0] != pick.delay))
            return false;
    }
    return true;
}

// A listed delay takes two bytes of the line, or more.
static int32_t *room_for(const char *line, RecordLists *lists) {
    size_t most = strlen(line) / 2;
    if (most > lists->capacity) {
        lists->capacity = 2 * most;
        lists->delays = memory_resize(lists->delays, lists->capacity, sizeof *lists->delays);
    }
    return lists->delays;
}

bool record_parse(const char *line, const char *const roles[], RecordLists *lists,
                  StepRecord *record) {
    const char *at = line;
    double n = take_word(&at, OPENING) ? take_real(&at) : NAN;
    if (!is_count(n, LARGEST_KEPT))
        return false;
    *record = (StepRecord){.n = (int64_t)n, .norm = NAN, .error = NAN, .score = {NAN, NAN}};
    for (size_t j = 0; j < LARGEST_LOGGED_THETA; j++)
        record->theta[j] = NAN;
    Parse parse = {.roles = roles, .record = record, .unused = room_for(line, lists)};
    while (take_word(&at, ",\""))
        if (!take_field(&at, &parse))
            return false;
    return take_word(&at, "}") && !at[strspn(at, "\r\n")] && lists_agree(&parse);
}

bool record_pick_fits(Pick pick, const DelayRule *rule) {
    return !pick.count || (pick.delay >= rule->lo && pick_delay(pick, pick.count - 1) <= rule->hi &&
                           (rule->use_each || pick.count == 1));
}
