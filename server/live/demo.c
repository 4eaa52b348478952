#include "live/demo.h"

#include "live/lecture.h"
#include "report/report.h"

#include <string.h>

static const struct {
    int64_t latency; // in ticks
    const char *delay;
} RUNS[] = {{30, "measured"}, {100, "measured"}, {160, "measured"}, {100, "auto"}};

// The latency is in ticks, which --set may change. The four runs differ in it, so it comes after
// the user's keys, unless the user may set it.
static bool read_scenario(Arena *arena, const DemoOptions *options, size_t index,
                          bool may_set_latency, Scenario *scenario, Failure *failure) {
    const char **overrides = arena_new(arena, const char *, options->override_count + 3);
    ScenarioSource source = {.name = "example3", .overrides = overrides};
    overrides[source.override_count++] = "tick=1ms";
    overrides[source.override_count++] = arena_print(arena, "cloud.delay=%s", RUNS[index].delay);
    for (size_t i = 0; i < options->override_count; i++)
        overrides[source.override_count++] = options->overrides[i];
    if (!source_read(arena, &source, scenario, failure))
        return false;
    const char **place = overrides + source.override_count++;
    if (may_set_latency) {
        place -= options->override_count;
        memmove(place + 1, place, options->override_count * sizeof *place);
    }
    *place = arena_print(arena, "cloud.latency.delay=%s",
                         text_duration(arena, RUNS[index].latency * scenario->tick));
    return source_read(arena, &source, scenario, failure);
}

static json_t *run_one(Arena *arena, const DemoOptions *options, size_t index, Failure *failure) {
    Scenario scenario;
    RunResult result;
    RunOptions run = options->run;
    if (!read_scenario(arena, options, index, false, &scenario, failure))
        return NULL;
    Nanoseconds latency = RUNS[index].latency * scenario.tick;
    run.folder = arena_print(arena, "%s/%zu-%s-%s", run.folder, index + 1,
                             text_duration(arena, latency), RUNS[index].delay);
    run.placement.more_runs_follow = index + 1 < COUNT_OF(RUNS);
    if (!report_run(arena, &scenario, &run, &result, failure))
        return NULL;
    json_t *entry = json_pack("{so ss so}", "latency", value_number(seconds_from(latency)), "delay",
                              RUNS[index].delay, "folder", value_text(run.folder));
    json_object_update(entry, result.end);
    return entry;
}

static bool write_report(Arena *arena, const json_t *runs, const char *into, Failure *failure) {
    const char *folders[COUNT_OF(RUNS)], *names[COUNT_OF(RUNS)];
    for (size_t i = 0; i < COUNT_OF(RUNS); i++) {
        const json_t *run = json_array_get(runs, i);
        bool is_auto = strcmp(RUNS[i].delay, "auto") == 0;
        folders[i] = json_string_value(json_object_get(run, "folder"));
        names[i] =
            arena_print(arena, "%g ms%s", 1e3 * value_to_number(json_object_get(run, "latency")),
                        is_auto ? " (auto)" : "");
    }
    ReportOptions report = {.folders = folders,
                            .count = COUNT_OF(RUNS),
                            .names = names,
                            .title = "Example 3, with more and more latency to the cloud",
                            .into = into};
    return report_write(arena, &report, failure);
}

json_t *demo_run(Arena *arena, const DemoOptions *options, Failure *failure) {
    json_t *runs = value_owned(arena, json_array());
    for (size_t index = 0; index < COUNT_OF(RUNS); index++) {
        json_t *entry = run_one(arena, options, index, failure);
        if (!entry)
            return NULL;
        json_array_append_new(runs, entry);
        options->finished(options->run.watcher.context, entry);
    }
    if (!write_report(arena, runs, options->run.folder, failure))
        return NULL;
    return value_owned(
        arena, json_pack("{so sO}", "folder", value_text(options->run.folder), "runs", runs));
}

json_t *demo_live(Arena *arena, const DemoOptions *options, Failure *failure) {
    // A record every 5 steps still draws a smooth curve, and an hour of them takes 300 MB.
    static const char *const ENDLESS[] = {"steps=1e11", "log_every=5"};
    DemoOptions endless = *options;
    endless.override_count += COUNT_OF(ENDLESS);
    const char **overrides = arena_new(arena, const char *, endless.override_count);
    for (size_t i = 0; i < endless.override_count; i++)
        overrides[i] =
            i < COUNT_OF(ENDLESS) ? ENDLESS[i] : options->overrides[i - COUNT_OF(ENDLESS)];
    endless.overrides = overrides;
    Scenario scenario;
    return read_scenario(arena, &endless, 0, true, &scenario, failure)
               ? lecture_give(arena, &scenario, &options->run, failure)
               : NULL;
}
