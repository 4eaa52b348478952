#include "live/demo.h"

#include "cli/command.h"
#include "cli/progress_line.h"
#include "cli/show.h"
#include "results/folder.h"

#include <string.h>

typedef struct {
    ProgressLine progress; // first, since the watcher's context is both
    Arena *arena;
    bool as_json, has_heading;
} DemoTable;

static void show_finished(void *context, const json_t *run) {
    DemoTable *table = context;
    Arena *arena = table->arena;
    progress_line_clear(&table->progress);
    if (table->as_json)
        return;
    if (!table->has_heading)
        puts("Example 3 on three processes, with more and more latency to the cloud:");
    table->has_heading = true;
    putchar('\n');
    const char *label = show_seconds(arena, show_number(run, "latency"));
    for (const char *line = show_text(run, "headline"); *line; label = "") {
        size_t length = strcspn(line, "\n");
        show_row(label, "%.*s", (int)length, line);
        line += length + (line[length] != 0);
    }
    const json_t *cloud = json_object_get(run, "cloud");
    show_row("", "The delay was \"%s\", with a median of %s steps.", show_text(run, "delay"),
             show_figure(arena, "", 8, show_number(json_object_get(cloud, "delay"), "median")));
    if (json_object_get(cloud, "netem"))
        show_row("", "%s", show_netem(arena, cloud));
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
