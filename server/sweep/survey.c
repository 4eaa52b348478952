#include "sweep/survey.h"

#include "base/text.h"
#include "results/metrics.h"

#include <math.h>

// A cell is judged by the first of these that it has, and the earlier one wins. An unstable cell's
// small error only says that the run was short.
static const struct {
    const char *field;
    bool counts_if_unstable;
} RANKS[] = {{"mean_square", false}, {"loss", false}, {"growth", true}};

Survey survey_open(Arena *arena, size_t glances) {
    return (Survey){.glances = glances ? arena_new(arena, Glance, glances) : NULL,
                    .notable = value_owned(arena, json_object()),
                    .best_rank = COUNT_OF(RANKS)};
}

static double number_in(const json_t *row, const char *field) {
    return value_to_number(json_object_get(row, field));
}

CellKind survey_kind_of(const json_t *row) {
    const json_t *stable = json_object_get(row, "stable");
    if (json_object_get(row, "failure"))
        return CELL_FAILED;
    if (json_is_false(stable) || json_is_false(json_object_get(row, "mean_square_stable")))
        return CELL_UNSTABLE;
    return json_is_true(stable) ? CELL_STABLE : CELL_UNKNOWN;
}

static void consider(Survey *survey, size_t cell, json_t *row, CellKind kind) {
    for (size_t rank = 0; rank < COUNT_OF(RANKS) && rank <= survey->best_rank; rank++) {
        double score = number_in(row, RANKS[rank].field);
        if (isnan(score) || (kind == CELL_UNSTABLE && !RANKS[rank].counts_if_unstable))
            continue;
        if (rank < survey->best_rank || score < survey->best_score) {
            survey->best_cell = cell;
            survey->best_rank = rank;
            survey->best_score = score;
            json_object_set(survey->notable, "best", row);
        }
        return;
    }
}

void survey_add(Survey *survey, size_t cell, json_t *row) {
    CellKind kind = survey_kind_of(row);
    survey->rows++;
    if (survey->counts[kind]++ == 0 && kind == CELL_FAILED)
        json_object_set(survey->notable, "first_failure", row);
    if (survey->glances)
        survey->glances[cell] =
            (Glance){kind, (float)number_in(row, "growth"), number_in(row, "mean_square")};
    consider(survey, cell, row, kind);
}

const char *survey_best_by(const Survey *survey) {
    return survey->best_rank < COUNT_OF(RANKS) ? RANKS[survey->best_rank].field : NULL;
}

json_t *survey_describe(Arena *arena, const Survey *survey) {
    json_t *result = json_pack("{sI sI sI}", "cells", (json_int_t)survey->rows, "computed",
                               (json_int_t)(survey->rows - survey->skipped), "skipped",
                               (json_int_t)survey->skipped);
    for (size_t kind = 0; kind < CELL_KINDS; kind++)
        json_object_set_new(result, CELL_KIND_NAMES[kind],
                            json_integer((json_int_t)survey->counts[kind]));
    json_object_update(result, survey->notable);
    if (survey_best_by(survey))
        json_object_set_new(result, "best_by", json_string(survey_best_by(survey)));
    else
        metrics_put(result, "best", NAN, "no cell has a mean square, a loss or a growth");
    return value_owned(arena, result);
}
