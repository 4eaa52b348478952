#include "tune/tuning_json.h"

#include "results/folder.h"
#include "results/recording.h"

#include <stdlib.h>
#include <string.h>

static const char *const OBJECTIVE_WORDS[] = {"mean square", "noise floor", "mean-square growth",
                                              "loss"};

static const char *headline_of(Arena *arena, const Tuning *tuning) {
    const Trial *best = &tuning->best.trial, *before = &tuning->before.trial;
    bool is_robust = tuning->key_count > tuning->free_count;
    if (!tuning_has_best(tuning) && tuning->is_interrupted)
        return "Interrupted before any stable setting was found.";
    if (!tuning_has_best(tuning))
        return arena_print(arena,
                           "No setting that was tried is stable%s.\nWiden the ranges of --free, or "
                           "free another key%s.",
                           is_robust ? " throughout the ranges of --robust" : "",
                           is_robust ? ", or narrow those of --robust" : "");
    const char *settings = "";
    for (size_t i = 0; i < tuning->free_count; i++)
        settings =
            arena_print(arena, "%s%s%s=%s", settings, i ? ", " : "", tuning->keys[i].range.name,
                        key_text(arena, &tuning->keys[i], tuning->best.values[i]));
    const char *was = !isnan(before->value) ? arena_print(arena, "it was %.4g", before->value)
                      : before->kind > VERDICT_NONE ? before->why.message
                                                    : "it was unknown";
    if (before->kind == VERDICT_UNSTABLE || before->kind == VERDICT_UNSTABLE_IN_MEAN_SQUARE)
        was = arena_print(arena, "the loop was %s", verdict_name(before->kind));
    return arena_print(
        arena, "Best%s: %s.\n%s %s%s %.4g; before, %s.", tuning->is_interrupted ? " so far" : "",
        settings, best->kind == VERDICT_STABLE ? "Stable, with" : "It has no verdict, and",
        OBJECTIVE_WORDS[tuning->objective], is_robust ? " at worst" : "", best->value, was);
}

static json_t *values_json(const Tuning *tuning, const double *values, size_t first, size_t end) {
    json_t *object = json_object();
    for (size_t i = first; i < end; i++)
        json_object_set_new(object, tuning->keys[i].range.name,
                            key_result_json(&tuning->keys[i], values[i]));
    return object;
}

static json_t *keys_json(const Tuning *tuning, size_t first, size_t end) {
    json_t *object = json_object();
    for (const Key *key = tuning->keys + first; key < tuning->keys + end; key++)
        json_object_set_new(object, key->range.name,
                            json_pack("{s[oo] so ss}", "range",
                                      key_result_json(key, key_as_given(key, key->least)),
                                      key_result_json(key, key_as_given(key, key->most)), "before",
                                      key_result_json(key, key->own), "kind",
                                      key->is_whole            ? "whole"
                                      : key->range.is_duration ? "duration"
                                                               : "real"));
    return object;
}

static void put_margins(json_t *result, const Tuning *tuning) {
    json_t *margins = json_object(), *open = json_object();
    for (size_t i = 0; i < tuning->free_count; i++) {
        const Key *key = &tuning->keys[i];
        const Margin *margin = &tuning->margins[i];
        json_object_set_new(margins, key->range.name,
                            isnan(margin->ends[0])
                                ? json_null()
                                : json_pack("[oo]", key_result_json(key, margin->ends[0]),
                                            key_result_json(key, margin->ends[1])));
        if (margin->is_open[0] || margin->is_open[1])
            json_object_set_new(open, key->range.name,
                                json_pack("[bb]", margin->is_open[0], margin->is_open[1]));
    }
    json_object_set_new(result, "margins", margins);
    json_object_set_new(result, "margins_open", open);
}

static json_t *bounds_json(const Tuning *tuning) {
    json_t *object = json_object();
    for (size_t i = 0; i < tuning->free_count; i++) {
        const Key *key = &tuning->keys[i];
        double value = tuning->best.values[i];
        if (value == key->least || value == key->most)
            json_object_set_new(object, key->range.name,
                                json_string(value == key->least ? "lo" : "hi"));
    }
    return object;
}

json_t *tuning_json(Arena *arena, const Tuning *tuning) {
    const Trial *best = &tuning->best.trial, *before = &tuning->before.trial;
    bool has_best = tuning_has_best(tuning);
    const char *missing =
        tuning->is_interrupted ? "interrupted" : "no setting that was tried is stable";
    json_t *result =
        value_owned(arena, json_pack("{so}", "headline", value_text(headline_of(arena, tuning))));
    if (has_best)
        json_object_set_new(result, "best",
                            values_json(tuning, tuning->best.values, 0, tuning->free_count));
    else
        metrics_put(result, "best", NAN, missing);
    json_object_set_new(result, "objective", json_string(OBJECTIVES[tuning->objective]));
    metrics_put(result, "value", best->value, has_best ? best->why.message : missing);
    if (has_best && best->error > 0)
        metrics_put(result, "value_error", best->error, NULL);
    metrics_put(result, "before", before->value, before->why.message);
    if (has_best) {
        json_object_set_new(result, "verdict", json_pack("s?", verdict_name(best->kind)));
        json_object_set_new(result, "on_bound", bounds_json(tuning));
    }
    if (tuning->margins)
        put_margins(result, tuning);
    else
        metrics_put(result, "margins", NAN, missing);
    if (tuning->check)
        json_object_set(result, "check", simulation_json(arena, tuning->check));
    else
        metrics_put(result, "check", NAN, has_best ? tuning->no_check : missing);
    json_object_set_new(result, "free", keys_json(tuning, 0, tuning->free_count));
    if (tuning->key_count > tuning->free_count)
        json_object_set_new(result, "robust",
                            keys_json(tuning, tuning->free_count, tuning->key_count));
    if (tuning->key_count > tuning->free_count && has_best)
        json_object_set_new(
            result, "worst_case",
            values_json(tuning, tuning->best.values, tuning->free_count, tuning->key_count));
    json_object_set_new(result, "evaluations", json_integer((json_int_t)tuning->trials));
    json_object_set_new(result, "refused", json_integer((json_int_t)tuning->refused));
    json_object_set_new(result, "interrupted", json_boolean(tuning->is_interrupted));
    return result;
}

// For people to read and edit, so numbers are short unless that would change one.
static bool write_scenario(Arena *arena, const char *folder, const json_t *document,
                           Failure *failure) {
    char *text = NULL;
    for (size_t digits = 15; digits <= 17; digits++) {
        arena_defer(arena, free,
                    text = json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(digits)));
        if (json_equal(value_owned(arena, json_loads(text, 0, NULL)), document))
            break;
    }
    text = arena_print(arena, "%s\n", text);
    return folder_write(folder, TUNED_SCENARIO_FILE, text, strlen(text), failure);
}

bool tuning_write(Arena *arena, const char *folder, const Tuning *tuning, const char *command,
                  Failure *failure) {
    json_t *profiles = json_object();
    for (size_t i = 0; tuning->profiles && i < tuning->free_count; i++) {
        const Profile *profile = &tuning->profiles[i];
        json_object_set_new(profiles, tuning->keys[i].range.name,
                            json_pack("{so so}", "x", value_vector(profile->places, profile->count),
                                      "y", value_vector(profile->values, profile->count)));
    }
    json_t *stored = value_owned(
        arena,
        json_pack("{ss si so so sO sO so}", "type", "tune", "format", TELEMETRY_FORMAT, "name",
                  value_text(tuning->given->name), "command", value_text(command), "scenario",
                  tuning->given->json, "result", tuning_json(arena, tuning), "profiles", profiles));
    return folder_make(folder, failure) &&
           (!tuning->document || write_scenario(arena, folder, tuning->document, failure)) &&
           folder_write_json(folder, TUNE_FILE, stored, failure);
}
