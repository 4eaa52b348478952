#include "sweep/ranking.h"

#include "results/scores_json.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_PART = 255 }; // longer than any key of a result

// Where the problem varies, each cell's error is from a root of its own, so the loss comes first.
static const char *const BY_ERROR[] = {"mean_square", "loss", "noise_floor", NULL};
static const char *const BY_LOSS[] = {"loss", "mean_square", "noise_floor", NULL};
// Figures this close differ by rounding, which must not choose a cell.
static const double TIE = 1e-9;

// A varied key or a metric may have dots of its own.
json_t *row_find(const json_t *row, const char *path) {
    char part[LONGEST_PART + 1];
    for (const char *dot; row && !json_object_get(row, path) && (dot = strchr(path, '.'));
         path = dot + 1) {
        snprintf(part, sizeof part, "%.*s", (int)(dot - path), path);
        row = json_object_get(row, part);
    }
    return json_object_get(row, path);
}

double row_number(const json_t *row, const char *path) {
    return value_to_number(row_find(row, path));
}

double row_standard_error(const json_t *row, const char *path) {
    return strcmp(path, "mean_square") == 0
               ? row_number(row, "standard_error")
               : row_number(json_object_get(row, STANDARD_ERRORS_KEY), path);
}

static bool varies_problem(const json_t *vary) {
    for (size_t axis = 0; axis < json_array_size(vary); axis++) {
        const char *key = json_string_value(json_object_get(json_array_get(vary, axis), "key"));
        if (strncmp(key, "problem", strlen("problem")) == 0)
            return true;
    }
    return false;
}

Ranking ranking_open(Arena *arena, const json_t *vary, const char *best_by) {
    bool wants_highest = best_by && *best_by == '-';
    return (Ranking){arena, wants_highest ? best_by + 1 : best_by, wants_highest, best_by,
                     varies_problem(vary) ? BY_LOSS : BY_ERROR};
}

// Only a name can tell which way is better: a loss is the safest, and then an accuracy.
static void choose_held_out(Ranking *ranking, const json_t *row) {
    Scores scores = scores_of(row);
    for (const char *const *word = NAMES("loss", "acc", ""); *word && !ranking->lead; word++)
        for (size_t i = 0; i < scores.count && !ranking->lead; i++)
            if (strcasestr(scores.items[i].name, *word)) {
                ranking->lead = arena_print(ranking->arena, "%s", scores.items[i].name);
                ranking->wants_highest = strcmp(*word, "acc") == 0;
            }
}

void ranking_meet(Ranking *ranking, const json_t *row) {
    const json_t *metrics = json_object_get(row, METRICS_KEY);
    if (!ranking->lead && (metrics || json_object_get(row, "test_loss")))
        choose_held_out(ranking, row);
    else if (ranking->is_asked && !row_find(row, ranking->lead) &&
             json_object_get(metrics, ranking->lead))
        ranking->lead = arena_print(ranking->arena, METRICS_PREFIX "%s", ranking->lead);
}

const char *ranking_figure(const Ranking *ranking, const json_t *row) {
    if (ranking->lead && !isnan(row_number(row, ranking->lead)))
        return ranking->lead;
    const char *const *field = ranking->rest;
    while (*field && isnan(row_number(row, *field)))
        field++;
    return ranking->is_asked ? NULL : *field;
}

// Below 0 if `own` is the lesser or alone is known, and 0 for a tie.
static int compare(double own, double other) {
    if (isnan(own) != isnan(other))
        return isnan(other) ? -1 : 1;
    return fabs(own - other) > TIE * fabs(other) ? (own > other) - (own < other) : 0;
}

// A rate says nothing of how close a noisy loop gets, so it only breaks a tie.
bool ranking_prefers(const Ranking *ranking, const json_t *row, const json_t *other) {
    double sign = ranking->wants_highest ? -1 : 1;
    int order = ranking->lead ? compare(sign * row_number(row, ranking->lead),
                                        sign * row_number(other, ranking->lead))
                              : 0;
    for (const char *const *field = ranking->rest; *field && !order; field++)
        order = compare(row_number(row, *field), row_number(other, *field));
    return order ? order < 0
                 : row_number(row, "mean_square_growth") < row_number(other, "mean_square_growth");
}
