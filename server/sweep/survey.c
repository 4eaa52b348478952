#include "sweep/survey.h"

#include "base/text.h"
#include "results/metrics.h"
#include "results/verdict_json.h"

#include <math.h>
#include <string.h>

int cell_state(const json_t *row) {
    return json_object_get(row, "failure") ? CELL_FAILED : (int)verdict_read(row);
}

const char *cell_state_name(int state) {
    return state == CELL_FAILED    ? "failed"
           : state == VERDICT_NONE ? "no verdict"
                                   : verdict_name((VerdictKind)state);
}

bool cell_state_competes(int state) {
    return state == VERDICT_STABLE || state == VERDICT_NONE;
}

static const char *key_at(const json_t *vary, size_t axis) {
    return json_string_value(json_object_get(json_array_get(vary, axis), "key"));
}

Survey survey_open(Arena *arena, const json_t *vary, const char *best_by, size_t glances) {
    return (Survey){.vary = vary,
                    .glances = glances ? arena_new(arena, Glance, glances) : NULL,
                    .notable = value_owned(arena, json_object()),
                    .ranking = ranking_open(arena, vary, best_by)};
}

static void consider(Survey *survey, size_t cell, json_t *row) {
    const json_t *best = json_object_get(survey->notable, "best");
    const char *figure = ranking_figure(&survey->ranking, row);
    if (!figure || (best && !ranking_prefers(&survey->ranking, row, best)))
        return;
    survey->best_cell = cell;
    survey->best_by = figure;
    json_object_set(survey->notable, "best", row);
}

static Glance glance_at(const Survey *survey, const json_t *row, int state) {
    const char *lead = survey->ranking.lead, *other = lead ? lead : "loss";
    return (Glance){row_number(row, "mean_square"),
                    (float)row_number(row, other),
                    (float)row_standard_error(row, other),
                    (float)row_number(row, "mean_square_growth"),
                    (float)row_number(row, "averaged.mean_square"),
                    (uint8_t)state,
                    json_is_false(json_object_get(row, "mean_square_reliable"))};
}

void survey_add(Survey *survey, size_t cell, json_t *row) {
    int state = cell_state(row);
    survey->rows++;
    ranking_meet(&survey->ranking, row);
    survey->has_lead |= survey->ranking.lead && row_find(row, survey->ranking.lead);
    if (survey->counts[state]++ == 0 && state == CELL_FAILED)
        json_object_set(survey->notable, "first_failure", row);
    if (survey->glances)
        survey->glances[cell] = glance_at(survey, row, state);
    // The first stable cell ends the claim of those with no verdict, even if it has no figure.
    if (state == VERDICT_STABLE && survey->counts[state] == 1) {
        json_object_del(survey->notable, "best");
        survey->best_by = NULL;
    }
    if (state == (survey->counts[VERDICT_STABLE] ? VERDICT_STABLE : VERDICT_NONE))
        consider(survey, cell, row);
}

const char *survey_name_cell(Arena *arena, const Survey *survey, const json_t *row) {
    const char *text = "";
    for (size_t axis = 0; axis < json_array_size(survey->vary); axis++) {
        const char *key = key_at(survey->vary, axis);
        text = arena_print(arena, "%s%s%s=%s", text, axis ? ", " : "", key,
                           grid_label(arena, json_object_get(row, key)));
    }
    return text;
}

static const char *why_no_best(const Survey *survey) {
    if (!survey->rows)
        return "no cell is finished";
    if (survey->counts[CELL_FAILED] == survey->rows)
        return "every cell failed";
    if (survey->ranking.is_asked && survey->counts[VERDICT_STABLE] + survey->counts[VERDICT_NONE])
        return "no cell that competes has the figure of --best-by";
    if (survey->counts[VERDICT_STABLE])
        return "no stable cell has a mean square, a loss or a noise floor";
    return survey->counts[VERDICT_NONE]
               ? "none is stable, and none with no verdict has a mean square or a loss"
               : "none is stable";
}

const char *survey_headline(Arena *arena, const Survey *survey) {
    if (!survey->best_by)
        return arena_print(arena, "No best cell: %s.", why_no_best(survey));
    const json_t *best = json_object_get(survey->notable, "best");
    const char *own = json_string_value(json_object_get(best, "headline"));
    char *figure = arena_print(arena, "%s", survey->best_by);
    for (char *gap; !strchr(figure, '.') && (gap = strchr(figure, '_'));)
        *gap = ' ';
    double error = row_standard_error(best, survey->best_by);
    bool is_lead = survey->best_by == survey->ranking.lead;
    bool shows_error = error > 0 && (is_lead || json_object_get(best, "repeats"));
    return arena_print(arena, "Best%s: %s (cell %zu), with %s%s %.4g%s.%s%s",
                       survey->counts[VERDICT_STABLE] ? "" : " of the cells with no verdict",
                       survey_name_cell(arena, survey, best), survey->best_cell,
                       !is_lead                        ? ""
                       : survey->ranking.wants_highest ? "the highest "
                                                       : "the least ",
                       figure, row_number(best, survey->best_by),
                       shows_error ? arena_print(arena, " +/- %.2g", error) : "", own ? "\n" : "",
                       own ? own : "");
}

json_t *survey_describe(Arena *arena, const Survey *survey) {
    const size_t *counts = survey->counts;
    json_t *verdicts = json_object();
    size_t unstable = 0;
    for (int state = 0; state < CELL_FAILED; state++) {
        json_object_set_new(verdicts, cell_state_name(state),
                            json_integer((json_int_t)counts[state]));
        unstable += cell_state_competes(state) ? 0 : counts[state];
    }
    json_t *result = json_pack(
        "{sI sI sI sI sI sI sI so so}", "cells", (json_int_t)survey->rows, "computed",
        (json_int_t)(survey->rows - survey->skipped), "skipped", (json_int_t)survey->skipped,
        "stable", (json_int_t)counts[VERDICT_STABLE], "unstable", (json_int_t)unstable, "unknown",
        (json_int_t)counts[VERDICT_NONE], "failed", (json_int_t)counts[CELL_FAILED], "verdicts",
        verdicts, "headline", value_text(survey_headline(arena, survey)));
    json_object_update(result, survey->notable);
    if (survey->best_by)
        json_object_set_new(result, "best_by", json_string(survey->best_by));
    else
        metrics_put(result, "best", NAN, why_no_best(survey));
    return value_owned(arena, result);
}
