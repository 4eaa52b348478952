#include "cli/command.h"
#include "cli/progress_line.h"
#include "cli/show.h"
#include "live/live.h"
#include "report/report.h"
#include "results/folder.h"

static bool run(Arena *arena, const Options *options, Failure *failure) {
    ScenarioSource source = options_source(options);
    Scenario scenario;
    if (!source_read(arena, &source, &scenario, failure))
        return false;
    const char *folder = folder_choose(arena, options->output, source.name);
    ProgressLine progress = progress_line_open("steps");
    RunOptions run_options = options_for_run(options, folder, progress_line_watcher(&progress));
    RunResult result;
    bool ok = (options->live ? live_run_once : report_run)(arena, &scenario, &run_options, &result,
                                                           failure);
    progress_line_clear(&progress);
    if (result.end)
        show_run(arena, &result, &run_options, options->json);
    return ok;
}

const Command RUN_COMMAND = {
    .name = "run",
    .operands = "SCENARIO",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Run a scenario on real processes and links",
    .example = "lagloop run example3 --set cloud.delay=100",
    .option_groups = OPTIONS_SET | OPTIONS_OUTPUT | OPTIONS_JSON | OPTIONS_PLACEMENT | OPTIONS_LIVE,
    .run = run,
};
