#include "sweep/sweep.h"

#include "base/machine.h"
#include "cli/command.h"
#include "cli/progress_line.h"
#include "cli/show.h"
#include "cli/show_sweep.h"
#include "coordinator/interrupt.h"
#include "report/report.h"
#include "results/folder.h"

#include <math.h>
#include <string.h>

enum {
    OWN_OPTIONS = OPTIONS_SET | OPTIONS_OUTPUT | OPTIONS_JSON | OPTIONS_SWEEP | OPTIONS_GOING_ON
};
enum {
    PREDICT_OPTIONS = OPTIONS_UP_TO,
    SIMULATE_OPTIONS = OPTIONS_ENSEMBLE | OPTIONS_KEEP,
    RUN_OPTIONS = OPTIONS_PLACEMENT,
};
static const unsigned METHOD_OPTIONS[] = {
    [WITH_PREDICT] = PREDICT_OPTIONS, [WITH_SIMULATE] = SIMULATE_OPTIONS, [WITH_RUN] = RUN_OPTIONS};

static bool read_method(Arena *arena, const Options *options, SweepOptions *sweep,
                        Failure *failure) {
    int method = options->with ? text_find(options->with, SWEEP_METHODS) : WITH_PREDICT;
    if (method < 0)
        return refuse(failure, "--with %s: %s", options->with,
                      text_suggest(arena, options->with, SWEEP_METHODS));
    const char *stray = options_given_outside(options, OWN_OPTIONS | METHOD_OPTIONS[method]);
    if (stray)
        return refuse(failure, "--%s: is not an option of `%s`: leave it out, or change --with",
                      stray, SWEEP_METHODS[method]);
    sweep->method = (SweepMethod)method;
    sweep->keeps_series = options_given_outside(options, ~(unsigned)OPTIONS_KEEP);
    sweep->settings = options_describe(arena, options, METHOD_OPTIONS[method], OWN_OPTIONS);
    if (!sweep->keeps_series)
        json_object_del(sweep->settings, "keep");
    if (!options->delay_of) // so that sweeps from before the option can go on
        json_object_del(sweep->settings, "delay-of");
    if (!options->evaluate)
        json_object_del(sweep->settings, "evaluate");
    if (sweep->repeats > 1)
        json_object_set_new(sweep->settings, "repeat", json_integer(options->repeat));
    return true;
}

static bool check_repeats(const SweepOptions *sweep, Failure *failure) {
    for (size_t i = 0; sweep->repeats > 1 && i < sweep->grid.axis_count; i++)
        if (strcasecmp(sweep->grid.axes[i].key, "seed") == 0)
            return refuse(failure, "--repeat: chooses the seeds itself: leave out --vary seed");
    return sweep->repeats <= 1 || sweep->method != WITH_PREDICT ||
           refuse(failure, "--repeat: a prediction is over all seeds already: add --with simulate "
                           "or --with run");
}

// Metrics have no names until cells are done, so a slip shows only then.
static bool check_ranked(const SweepOptions *sweep, const Survey *survey, Failure *failure) {
    return !sweep->best_by || survey->has_lead ||
           !(survey->counts[VERDICT_STABLE] + survey->counts[VERDICT_NONE]) ||
           refuse(failure,
                  "--best-by %s: no cell has that figure: name a column of %s/" SWEEP_CSV_FILE
                  ", with the same -o, and no cell is computed again",
                  sweep->best_by, sweep->folder);
}

static bool read_shard(const Options *options, Shard *shard, Failure *failure) {
    const char *at = options->shard;
    double index, count;
    if (!at)
        return true;
    if (!text_take_number(&at, &index) || *at++ != '/' || !text_take_number(&at, &count) || *at ||
        index != floor(index) || count != floor(count) || index < 0 || index >= count ||
        count > MAX_SHARDS)
        return refuse(failure, "--shard %s: write I/N, with I from 0 to N - 1 and N up to %d",
                      options->shard, MAX_SHARDS);
    *shard = (Shard){(size_t)index, (size_t)count};
    return options->output ||
           refuse(failure, "--shard: the shards must share a folder: add -o DIR");
}

// Each run listens afresh, so a free port would be another one for each cell.
static bool check_listen(const char *address, Failure *failure) {
    const char *port = address ? strrchr(address, ':') : NULL;
    return !port || strcmp(port, ":0") != 0 ||
           refuse(failure, "--listen %s: evaluators dial again for each cell: give a fixed port",
                  address);
}

static void show_summary(Arena *arena, const SweepOptions *sweep, const Survey *survey,
                         double seconds) {
    show_sweep(arena, &sweep->grid, survey);
    show_row(SWEEP_METHODS[sweep->method], "%zu cells in %s%s", survey->rows - survey->skipped,
             show_seconds(arena, seconds),
             survey->skipped ? arena_print(arena, "; %zu were finished before", survey->skipped)
                             : "");
    if (sweep->shard.count)
        show_row("shard", "%zu/%zu; `lagloop report` on the folder merges them all",
                 sweep->shard.index, sweep->shard.count);
    show_row("results", "%s", sweep->folder);
}

static void show_as_json(Arena *arena, const SweepOptions *sweep, const Survey *survey,
                         double seconds) {
    json_t *result = survey_describe(arena, survey);
    json_object_set_new(result, "with", json_string(SWEEP_METHODS[sweep->method]));
    json_object_set_new(result, "folder", value_text(sweep->folder));
    json_object_set_new(result, "seconds", value_number(seconds));
    show_json(result);
}

static bool sweep(Arena *arena, const Options *options, Failure *failure) {
    Nanoseconds began = clock_now();
    ProgressLine progress = progress_line_open("cells");
    RunWatcher watcher = progress_line_watcher(&progress);
    watcher.progress = NULL;
    ScenarioSource source = options_source(options);
    SweepOptions settings = {.source = source,
                             .folder = folder_choose(arena, options->output, source.name),
                             .threads = (size_t)options->threads,
                             .up_to = options->up_to < 0 ? UP_TO_NO_SEARCH : options->up_to,
                             .varied = options->delay_of,
                             .simulate = options_for_simulate(options),
                             .run = options_for_run(options, NULL, watcher),
                             .repeats = (size_t)options->repeat,
                             .best_by = options->best_by,
                             .command = options->command,
                             .progress = progress_line_count,
                             .notice = watcher.notice,
                             .context = &progress};
    if (!read_method(arena, options, &settings, failure) ||
        !check_listen(options->placement.listen, failure) ||
        !(report_has_results(settings.folder) ||
          folder_check_unused(settings.folder, NAMES(REPORT_FILE), failure)) ||
        !read_shard(options, &settings.shard, failure) ||
        !grid_read(arena, options->vary.items, options->vary.count, &settings.grid, failure) ||
        !check_repeats(&settings, failure))
        return false;
    const char *advice = arena_print(arena, "to go on, give the same command with -o %s",
                                     text_for_shell(arena, settings.folder));
    interrupt_ends_program(arena, advice);
    Survey survey;
    bool ok = sweep_run(arena, &settings, &survey, failure);
    progress_line_clear(&progress);
    if (!ok && failure->status == STATUS_INTERRUPTED) // a run took the signal, to end its files
        failure_set(failure, STATUS_INTERRUPTED, "interrupted: %s", advice);
    if (!ok || (!settings.shard.count && !(report_folder(arena, settings.folder, failure) &&
                                           check_ranked(&settings, &survey, failure))))
        return false;
    (options->json ? show_as_json : show_summary)(arena, &settings, &survey,
                                                  seconds_from(clock_now() - began));
    return settings.shard.count || survey.counts[CELL_FAILED] < survey.rows ||
           fail(failure, "every cell failed: %s",
                show_text(json_object_get(survey.notable, "first_failure"), "failure"));
}

const Command SWEEP_COMMAND = {
    .name = "sweep",
    .operands = "SCENARIO",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Predict, simulate or run over a grid of values",
    .example = "lagloop sweep example3 --vary alpha=0.01:0.1:0.005 --vary cloud.delay=0:200",
    .option_groups = OWN_OPTIONS | PREDICT_OPTIONS | SIMULATE_OPTIONS | RUN_OPTIONS,
    .run = sweep,
};
