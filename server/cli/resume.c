#include "cli/command.h"
#include "cli/progress_line.h"
#include "cli/show.h"
#include "report/report.h"

static bool resume(Arena *arena, const Options *options, Failure *failure) {
    ProgressLine progress = progress_line_open("steps");
    RunOptions run =
        options_for_run(options, options->operands.items[0], progress_line_watcher(&progress));
    RunResult result;
    bool ok = report_resume(arena, &run, &result, failure);
    progress_line_clear(&progress);
    if (result.end)
        show_run(arena, &result, &run, options->json);
    return ok;
}

const Command RESUME_COMMAND = {
    .name = "resume",
    .operands = "DIR",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Continue a run that was interrupted, killed or cut off",
    .example = "timeout 1 lagloop run example3 --set tick=500us -o long\n  lagloop resume long",
    .option_groups = OPTIONS_JSON | OPTIONS_PLACEMENT | OPTIONS_GOING_ON,
    .run = resume,
};
