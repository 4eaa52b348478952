#include "predict/predict.h"
#include "cli/command.h"
#include "cli/rows.h"
#include "cli/show_prediction.h"
#include "cli/show_tuning.h"
#include "predict/tables.h"
#include "results/csv.h"
#include "results/folder.h"
#include "scenario/read.h"

#define PREDICT_FILES NAMES(ROOTS_FILE, GROWTH_FILE, TRAJECTORY_FILE, PREDICT_FILE)

// What a table lacks goes into `notes`, under the file's name.
static bool write_table(Arena *arena, const char *folder, const char *name, Table table,
                        json_t *notes, Failure *failure) {
    Draft draft;
    if (!draft_open(arena, folder, name, &draft, failure))
        return false;
    fprintf(draft.stream, "%s\n", table.header);
    for (size_t row = 0; row < table.count; row++)
        csv_print_numbers(draft.stream, table.rows + row * table.width, table.width);
    if (table.note)
        json_object_set_new(notes, name, json_string(table.note));
    return draft_publish(&draft, failure);
}

static bool write_files(Arena *arena, const FixedLoop *fixed, json_t *result, const char *into,
                        Failure *failure) {
    int64_t up_to = json_integer_value(json_object_get(result, "up_to"));
    json_t *notes = json_object();
    json_object_set_new(result, "file_notes", notes);
    json_t *stored = value_owned(arena, json_copy(result));
    json_object_set(stored, "scenario", fixed->scenario->json);
    const char *folder = staging_open(arena, into, PREDICT_FILES, failure);
    bool ok = folder &&
              write_table(arena, folder, ROOTS_FILE,
                          prediction_root_table(arena, fixed, up_to, PREDICTION_EFFORT), notes,
                          failure) &&
              write_table(arena, folder, GROWTH_FILE,
                          prediction_growth_table(arena, fixed, up_to, PREDICTION_EFFORT), notes,
                          failure) &&
              write_table(arena, folder, TRAJECTORY_FILE,
                          prediction_trajectory_table(arena, fixed, NULL, PREDICTION_EFFORT), notes,
                          failure) &&
              folder_write_json(folder, PREDICT_FILE, stored, failure);
    return staging_close(into, PREDICT_FILES, ok, failure);
}

static bool predict(Arena *arena, const Options *options, Failure *failure) {
    ScenarioSource source = options_source(options);
    const char *folder = options->output;
    Scenario scenario;
    KeyRange range;
    if (options->along && !key_range_read(arena, "--along", options->along, &range, failure))
        return false;
    json_t *document = source_document(arena, &source, failure);
    // Reading puts numbers in place of formulas, which must follow the key that is varied.
    const json_t *unread = options->along ? value_owned(arena, json_deep_copy(document)) : NULL;
    if (!document || !scenario_read(arena, document, source.name, &scenario, failure) ||
        !source_check_overrides(&source, &scenario, failure) ||
        (folder && !folder_check_unused(folder, PREDICT_FILES, failure)))
        return false;
    FixedLoop *fixed =
        fixed_loop_open(arena, &scenario, (FixedLoopOptions){.varied = options->delay_of}, failure);
    if (!fixed)
        return failure_wrap(failure, "%s", source.name);
    Along along;
    if (unread &&
        !along_find(arena, unread, source.name, range, (size_t)options->threads, &along, failure))
        return false;
    Prediction prediction =
        predict_loop(arena, fixed, options->up_to < 0 ? UP_TO_ALL_WINDOWS : options->up_to);
    json_t *result = prediction_json(arena, &prediction);
    if (unread)
        json_object_set_new(result, "along", along_json(&along));
    if (folder && !write_files(arena, fixed, result, folder, failure))
        return false;
    if (options->json)
        show_json(result);
    else
        show_prediction(arena, result, &scenario, folder);
    if (unread && !options->json)
        show_along(arena, &along);
    return true;
}

const Command PREDICT_COMMAND = {
    .name = "predict",
    .operands = "SCENARIO",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Work out stability, the stable delays and the noise floor, with no run",
    .example = "lagloop predict example3 --set cloud.delay=65",
    .option_groups = OPTIONS_SET | OPTIONS_OUTPUT | OPTIONS_JSON | OPTIONS_UP_TO | OPTIONS_ALONG,
    .run = predict,
};
