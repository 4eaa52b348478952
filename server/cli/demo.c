#include "live/demo.h"

#include "cli/command.h"
#include "cli/progress_line.h"
#include "cli/show.h"
#include "results/folder.h"

#define COLUMNS "  %-9s %-10s %-13s %-9s %-10s %s\n"

typedef struct {
    ProgressLine progress; // first, since the watcher's context is both
    Arena *arena;
    bool as_json, has_heading;
} DemoTable;

static const char *with_drops(Arena *arena, const char *last_cell, const json_t *run) {
    const json_t *cloud = json_object_get(run, "cloud");
    return json_object_get(cloud, "netem")
               ? arena_print(arena, "%-12s %s", last_cell, show_netem(arena, cloud))
               : last_cell;
}

static void show_finished(void *context, const json_t *run) {
    DemoTable *table = context;
    Arena *arena = table->arena;
    progress_line_clear(&table->progress);
    if (table->as_json)
        return;
    if (!table->has_heading)
        printf("Example 3 on three processes, with more and more latency to the cloud:\n\n" COLUMNS,
               "latency", "delay", "median steps", "verdict", "growth", "mean square");
    table->has_heading = true;
    const json_t *delay = json_object_get(json_object_get(run, "cloud"), "delay");
    printf(COLUMNS, show_seconds(arena, show_number(run, "latency")), show_text(run, "delay"),
           show_figure(arena, "", 8, show_number(delay, "median")), show_stability(run),
           show_figure(arena, "+", 3, show_number(run, "growth")),
           with_drops(arena, show_figure(arena, "", 3, show_number(run, "mean_square")), run));
    if (json_is_null(json_object_get(run, "stable")))
        printf("    (%s)\n", show_reason(run, "stable"));
    fflush(stdout);
}

static bool demo(Arena *arena, const Options *options, Failure *failure) {
    const char *folder = folder_choose(arena, options->output, "demo");
    if (!folder_check_unused(folder, NAMES(REPORT_FILE), failure))
        return false;
    DemoTable table = {progress_line_open("steps"), arena, options->json, false};
    DemoOptions settings = {
        options->overrides.items, options->overrides.count,
        options_for_run(options, folder, progress_line_watcher(&table.progress)), show_finished};
    const json_t *result = (options->live ? demo_live : demo_run)(arena, &settings, failure);
    progress_line_clear(&table.progress);
    if (result && options->json)
        show_json(result);
    else if (result)
        printf("\nResults are in %s; open report.html there\n", folder);
    return result && !(options->live && failure->status != STATUS_DONE);
}

const Command DEMO_COMMAND = {
    .name = "demo",
    .summary = "Example 3: stable, unstable, and stable again with more latency",
    .example = "lagloop demo",
    .option_groups = OPTIONS_SET | OPTIONS_OUTPUT | OPTIONS_JSON | OPTIONS_PLACEMENT | OPTIONS_LIVE,
    .run = demo,
};
