#include "cli/command.h"
#include "cli/progress_line.h"
#include "cli/show.h"
#include "coordinator/interrupt.h"
#include "live/live.h"
#include "report/report.h"
#include "results/folder.h"

#include <poll.h>
#include <unistd.h>

// Typed at a terminal. A shell makes such a command the leader of the foreground job, which one in
// a script or in the background is not.
static bool is_attended(void) {
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return isatty(STDOUT_FILENO) && isatty(STDERR_FILENO) &&
           (foreground <= 0 || foreground == getpid());
}

static Live *open_page(Arena *page, const Scenario *scenario, const RunOptions *options,
                       Failure *failure) {
    if (!folder_check_unused(options->folder, NAMES(TELEMETRY_FILE, REPORT_FILE), failure))
        return NULL;
    Live *live = live_open(page, scenario, options, false, failure);
    if (live && !scenario->tick)
        fputs("With no tick the run may be over at once: to watch it, add --set tick=1ms\n",
              stderr);
    if (!live || !is_attended())
        return live;
    int interruption = interrupt_hold(page, failure);
    if (interruption < 0)
        return NULL;
    fputs("The run starts when that page is open.\n", stderr);
    return live_await_browser(live, interruption, failure) ? live : NULL;
}

// The run's own exit status stands.
static void keep_page(Arena *page) {
    struct pollfd interruption = {.fd = interrupt_hold(page, &(Failure){0}), .events = POLLIN};
    if (interruption.fd < 0 || !interrupt_check(&(Failure){0}))
        return;
    fflush(stdout);
    fputs("The page stays until Ctrl-C.\n", stderr);
    while (interrupt_check(&(Failure){0}))
        poll(&interruption, 1, -1);
}

static bool run(Arena *arena, const Options *options, Failure *failure) {
    ScenarioSource source = options_source(options);
    Scenario scenario;
    if (!source_read(arena, &source, &scenario, failure))
        return false;
    const char *folder = folder_choose(arena, options->output, source.name);
    ProgressLine progress = progress_line_open("steps");
    RunOptions run_options = options_for_run(options, folder, progress_line_watcher(&progress));
    RunResult result = {0};
    Arena page = {0};
    Live *live = options->live ? open_page(&page, &scenario, &run_options, failure) : NULL;
    bool ok = options->live
                  ? live && live_run(live, arena, &scenario, &run_options, &result, failure)
                  : report_run(arena, &scenario, &run_options, &result, failure);
    progress_line_clear(&progress);
    if (result.end)
        show_run(arena, &result, &run_options, options->json);
    if (live)
        live_end(live);
    if (live && ok && is_attended())
        keep_page(&page);
    arena_free(&page);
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
