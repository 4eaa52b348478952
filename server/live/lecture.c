#include "live/lecture.h"

#include "coordinator/interrupt.h"
#include "live/live.h"
#include "report/report.h"

#include <poll.h>
#include <string.h>

enum { PAUSE_MS = 3000, STEERED_REPORTED = 6, OTHERS_REPORTED = 2 };

typedef struct {
    Live *live;
    json_t *runs;    // their end records
    json_t *steered; // for each, whether the controls were used in it or in the pause before it
} Lecture;

// Long enough for an audience to read what happened.
static bool pause_between_runs(int interruption, Failure *failure) {
    poll(&(struct pollfd){.fd = interruption, .events = POLLIN}, 1, PAUSE_MS);
    return interrupt_check(failure);
}

// True if the run diverged, so that another should follow.
static bool run_next(const Lecture *lecture, const RunOptions *options, Failure *failure) {
    Live *live = lecture->live;
    json_t *runs = lecture->runs;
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
        json_array_append_new(lecture->steered, json_boolean(live_was_used(live)));
    }
    if (ok)
        failure->status = STATUS_DONE;
    ok = ok && strcmp(json_string_value(json_object_get(result.end, "outcome")), "diverged") == 0;
    arena_free(&arena);
    return ok;
}

// A page that is left at an unstable latency makes run after run, and those must not crowd out the
// ones that were steered.
static bool write_report(Arena *arena, const Lecture *lecture, const char *into, Failure *failure) {
    enum { MOST = STEERED_REPORTED + OTHERS_REPORTED };
    const char *folders[MOST], *names[MOST];
    size_t first = MOST, room[] = {[false] = OTHERS_REPORTED, [true] = STEERED_REPORTED};
    for (size_t number = json_array_size(lecture->runs); number; number--) {
        size_t *left = &room[json_is_true(json_array_get(lecture->steered, number - 1))];
        if (!*left)
            continue;
        --*left;
        folders[--first] = arena_print(arena, "%s/%zu", into, number);
        names[first] = arena_print(arena, "run %zu", number);
    }
    ReportOptions report = {
        .folders = folders + first, .count = MOST - first, .names = names + first, .into = into};
    return report_write(arena, &report, failure);
}

json_t *lecture_give(Arena *arena, const Scenario *scenario, const RunOptions *options,
                     Failure *failure) {
    Arena page = {0};
    int interruption = interrupt_hold(&page, failure); // between runs too, and for the report
    Lecture lecture = {interruption < 0 ? NULL : live_open(&page, scenario, options, true, failure),
                       value_owned(arena, json_array()), value_owned(arena, json_array())};
    while (lecture.live && run_next(&lecture, options, failure) &&
           pause_between_runs(interruption, failure))
        continue;
    bool has_runs = json_array_size(lecture.runs);
    Failure why;
    if (has_runs && !write_report(arena, &lecture, options->folder, &why) &&
        failure->status != STATUS_FAILED)
        *failure = why;
    if (lecture.live)
        live_end(lecture.live);
    arena_free(&page);
    return has_runs ? value_owned(arena, json_pack("{so sO}", "folder", value_text(options->folder),
                                                   "runs", lecture.runs))
                    : NULL;
}
