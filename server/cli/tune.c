#include "base/machine.h"
#include "cli/command.h"
#include "cli/progress_line.h"
#include "cli/rows.h"
#include "cli/show_tuning.h"
#include "coordinator/interrupt.h"
#include "report/report.h"
#include "results/folder.h"
#include "tune/tuning_json.h"

static bool was_interrupted(void *unused) {
    (void)unused;
    return !interrupt_check(&(Failure){0});
}

static const KeyRange *read_ranges(Arena *arena, const char *option, const TextList *texts,
                                   Failure *failure) {
    KeyRange *ranges = arena_new(arena, KeyRange, texts->count);
    for (size_t i = 0; i < texts->count; i++)
        if (!key_range_read(arena, option, texts->items[i], &ranges[i], failure))
            return NULL;
    return ranges;
}

static bool check_folder(const char *folder, Failure *failure) {
    return !folder || folder_check_unused(folder,
                                          NAMES(TUNE_FILE, TUNED_SCENARIO_FILE, REPORT_FILE,
                                                BEFORE_FOLDER "/" SIMULATE_FILE,
                                                AFTER_FOLDER "/" SIMULATE_FILE),
                                          failure);
}

static bool read_question(Arena *arena, const Options *options, TuneOptions *settings,
                          Failure *failure) {
    int objective =
        options->objective ? text_find(options->objective, OBJECTIVES) : FOR_MEAN_SQUARE;
    if (objective < 0)
        return refuse(failure, "--for %s: %s", options->objective,
                      text_suggest(arena, options->objective, OBJECTIVES));
    settings->objective = (Objective)objective;
    return (settings->free = read_ranges(arena, "--free", &options->free, failure)) &&
           (settings->robust = read_ranges(arena, "--robust", &options->robust, failure)) &&
           (settings->document = source_document(arena, &settings->source, failure));
}

// The arguments that give the best setting, with no file written.
static const char *command_for(Arena *arena, const Options *options, const Tuning *tuning) {
    const char *words = text_for_shell(
        arena, options->output ? arena_print(arena, "%s/" TUNED_SCENARIO_FILE, options->output)
                               : options->operands.items[0]);
    for (size_t i = 0; !options->output && i < options->overrides.count; i++)
        words = arena_print(arena, "%s --set %s", words,
                            text_for_shell(arena, options->overrides.items[i]));
    for (size_t i = 0; !options->output && i < tuning->key_count; i++) {
        const Key *key = &tuning->keys[i];
        if (!isnan(tuning->chosen[i]))
            words = arena_print(
                arena, "%s --set %s", words,
                text_for_shell(arena, arena_print(arena, "%s=%s", key->path,
                                                  key_text(arena, key, tuning->chosen[i]))));
    }
    if (options->program)
        words =
            arena_print(arena, "%s --program %s", words, text_for_shell(arena, options->program));
    return arena_print(arena, "lagloop run %s", words);
}

static bool tune(Arena *arena, const Options *options, Failure *failure) {
    Nanoseconds began = clock_now();
    ScenarioSource source = options_source(options);
    ProgressLine progress = progress_line_open("trials");
    TuneOptions settings = {.source = source,
                            .free_count = options->free.count,
                            .robust_count = options->robust.count,
                            .paths = (size_t)options->check_paths,
                            .threads = (size_t)options->threads,
                            .program = options->program,
                            .folder = options->output,
                            .cancel = &(Cancel){was_interrupted, NULL},
                            .progress = progress_line_count,
                            .context = &progress};
    if (!read_question(arena, options, &settings, failure) ||
        !check_folder(options->output, failure) || interrupt_hold(arena, failure) < 0)
        return false;
    const Tuning *tuning = tune_run(arena, &settings, failure);
    progress_line_clear(&progress);
    if (!tuning)
        return false;
    // A search may have taken long, so its result is shown even if the files cannot be written.
    bool is_saved = !options->output ||
                    (tuning_write(arena, options->output, tuning, options->command, failure) &&
                     report_folder(arena, options->output, failure));
    Options shown = *options;
    shown.output = is_saved ? options->output : NULL;
    json_t *result = tuning_json(arena, tuning);
    if (tuning_has_best(tuning))
        json_object_set_new(result, "command", value_text(command_for(arena, &shown, tuning)));
    if (options->json)
        show_json(result);
    else
        show_tuning(arena, tuning, result, seconds_from(clock_now() - began), shown.output);
    return is_saved && interrupt_check(failure);
}

const Command TUNE_COMMAND = {
    .name = "tune",
    .operands = "SCENARIO",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Find the best values of some keys, with their margins",
    .example = "lagloop tune example3 --free alpha=0.004:0.06 --free cloud.delay=100:300",
    .option_groups = OPTIONS_SET | OPTIONS_OUTPUT | OPTIONS_JSON | OPTIONS_PROGRAM | OPTIONS_TUNE,
    .run = tune,
};
