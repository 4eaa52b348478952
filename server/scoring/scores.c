#include "scoring/scores.h"

#include <stdio.h>
#include <string.h>

size_t scores_find(const Scores *scores, const char *name) {
    size_t i = 0;
    while (i < scores->count && strcmp(scores->items[i].name, name) != 0)
        i++;
    return i;
}

bool scores_set(Scores *scores, const char *name, double value) {
    size_t i = scores_find(scores, name);
    if (i == MAX_SCORES)
        return false;
    snprintf(scores->items[i].name, sizeof scores->items[i].name, "%s", name);
    scores->items[i].value = value;
    scores->count += i == scores->count;
    return true;
}

void scores_set_test(Scores *scores, const Problem *problem, Score test) {
    if (problem->has_test)
        scores_set(scores, "test_loss", test.loss);
    if (problem->has_test && problem->has_accuracy)
        scores_set(scores, "test_accuracy", test.accuracy);
}

const char *score_metric_name(const char *name) {
    size_t length = strlen(METRICS_PREFIX);
    return strncmp(name, METRICS_PREFIX, length) == 0 ? name + length : NULL;
}

// A name goes into columns and summaries as it is, so what would break one becomes "_".
static bool take_metric(Scores *scores, const char *key, const json_t *value, Failure *failure) {
    char name[sizeof scores->items->name];
    if (!*key || strlen(key) > LONGEST_METRIC_NAME)
        return fail(failure, "gave a name of %zu bytes: use 1 to %d", strlen(key),
                    LONGEST_METRIC_NAME);
    snprintf(name, sizeof name, METRICS_PREFIX "%s", key);
    for (char *at = name; *at; at++)
        if ((unsigned char)*at <= ' ' || strchr(",\"\x7f", *at))
            *at = '_';
    if (!json_is_number(value) && !json_is_null(value))
        return fail(failure, "gave \"%s\" a value that is no number: write a number, or null",
                    score_metric_name(name));
    return scores_set(scores, name, value_to_number(value));
}

bool scores_parse(Scores *scores, const char *line, size_t length, Failure *failure) {
    json_t *object = json_loadb(line, length, JSON_DECODE_INT_AS_REAL, NULL), *value;
    bool ok = (json_object_size(object) ||
               fail(failure, "wrote a line that is not a JSON object of numbers, such as "
                             "{\"accuracy\": 0.9}: write null for NaN, and print messages to "
                             "standard error")) &&
              (json_object_size(object) <= MAX_METRICS ||
               fail(failure, "gave %zu metrics, and the limit is %d: give fewer",
                    json_object_size(object), MAX_METRICS));
    const char *key;
    json_object_foreach(object, key, value)
        ok = ok && take_metric(scores, key, value, failure);
    json_decref(object);
    return ok;
}
