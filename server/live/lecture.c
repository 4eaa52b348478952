#include "live/lecture.h"

#include "live/live.h"
#include "report/report.h"

#include <string.h>
#include <uv.h>

enum { PAUSE_MS = 1500, RUNS_REPORTED = 6 };

// A run hears Ctrl-C only while it goes. This hears it in between as well.
typedef struct {
    uv_loop_t loop;
    uv_signal_t signals[2];
    uv_timer_t pause;
    bool is_interrupted;
} Interval;

static void on_signal(uv_signal_t *handle, int signal) {
    (void)signal;
    *(bool *)handle->data = true;
    uv_stop(handle->loop);
}

static void on_pause_over(uv_timer_t *timer) {
    uv_stop(timer->loop);
}

static void interval_open(Interval *interval) {
    static const int SIGNALS[COUNT_OF(interval->signals)] = {SIGINT, SIGTERM};
    uv_loop_init(&interval->loop);
    uv_timer_init(&interval->loop, &interval->pause);
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++) {
        uv_signal_init(&interval->loop, &interval->signals[i]);
        interval->signals[i].data = &interval->is_interrupted;
        uv_signal_start(&interval->signals[i], on_signal, SIGNALS[i]);
    }
}

// Long enough for an audience to read what happened.
static bool interval_pause(Interval *interval, Failure *failure) {
    uv_update_time(&interval->loop);
    uv_timer_start(&interval->pause, on_pause_over, PAUSE_MS, 0);
    uv_run(&interval->loop, UV_RUN_DEFAULT);
    if (interval->is_interrupted)
        failure_set(failure, STATUS_INTERRUPTED, "interrupted");
    return !interval->is_interrupted;
}

static void interval_close(Interval *interval) {
    uv_close((uv_handle_t *)&interval->pause, NULL);
    for (size_t i = 0; i < COUNT_OF(interval->signals); i++)
        uv_close((uv_handle_t *)&interval->signals[i], NULL);
    uv_run(&interval->loop, UV_RUN_DEFAULT);
    uv_loop_close(&interval->loop);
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
    Interval interval = {0};
    json_t *runs = value_owned(arena, json_array());
    interval_open(&interval);
    Live *live = live_open(&page, scenario, options, failure);
    while (live && run_next(live, options, runs, failure) && interval_pause(&interval, failure))
        continue;
    arena_free(&page);
    interval_close(&interval);
    if (!json_array_size(runs))
        return NULL;
    Failure why;
    if (!report_last(arena, options->folder, json_array_size(runs), &why) &&
        failure->status != STATUS_FAILED)
        *failure = why;
    return value_owned(arena,
                       json_pack("{so sO}", "folder", value_text(options->folder), "runs", runs));
}
