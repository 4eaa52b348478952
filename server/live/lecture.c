#include "live/lecture.h"

#include "coordinator/interrupt.h"
#include "live/live.h"
#include "report/report.h"

#include <poll.h>
#include <string.h>

enum { PAUSE_MS = 1500, RUNS_REPORTED = 6 };

// Long enough for an audience to read what happened.
static bool pause_between_runs(int interruption, Failure *failure) {
    poll(&(struct pollfd){.fd = interruption, .events = POLLIN}, 1, PAUSE_MS);
    return interrupt_check(failure);
}

// True if the run diverged, so that another should follow.
static bool run_next(Live *live, const RunOptions *options, json_t *runs, Failure *failure) {
    Arena arena = {0};
    Scenario scenario;
    RunResult result = {0};
    RunOptions run = *options;
    run.folder = arena_print(&arena, "%s/%zu", options->folder, json_array_size(runs) + 1);
    run.placement.more_runs_follow = true;
    bool ok = live_restate(live, &arena, &scenario, failure) &&
              live_run(live, &arena, &scenario, &run, &result, failure);
    if (result.end) {
        json_object_set_new(result.end, "folder", value_text(run.folder));
        json_array_append(runs, result.end);
    }
    if (ok)
        failure->status = STATUS_DONE;
    ok = ok && strcmp(json_string_value(json_object_get(result.end, "outcome")), "diverged") == 0;
    arena_free(&arena);
    return ok;
}

static bool report_last(Arena *arena, const char *into, size_t runs, Failure *failure) {
    const char *folders[RUNS_REPORTED], *names[RUNS_REPORTED];
    size_t count = min_size(runs, RUNS_REPORTED);
    for (size_t i = 0, number = runs - count + 1; i < count; i++, number++) {
        folders[i] = arena_print(arena, "%s/%zu", into, number);
        names[i] = arena_print(arena, "run %zu", number);
    }
    ReportOptions report = {.folders = folders, .count = count, .names = names, .into = into};
    return report_write(arena, &report, failure);
}

json_t *lecture_give(Arena *arena, const Scenario *scenario, const RunOptions *options,
                     Failure *failure) {
    Arena page = {0};
    json_t *runs = value_owned(arena, json_array());
    int interruption = interrupt_hold(&page, failure); // between runs too
    Live *live = interruption < 0 ? NULL : live_open(&page, scenario, options, failure);
    while (live && run_next(live, options, runs, failure) &&
           pause_between_runs(interruption, failure))
        continue;
    arena_free(&page);
    if (!json_array_size(runs))
        return NULL;
    Failure why;
    if (!report_last(arena, options->folder, json_array_size(runs), &why) &&
        failure->status != STATUS_FAILED)
        *failure = why;
    return value_owned(arena,
                       json_pack("{so sO}", "folder", value_text(options->folder), "runs", runs));
}
