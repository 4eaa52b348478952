#include "report/report.h"

#include "cli/command.h"
#include "cli/show.h"
#include "results/folder.h"

// A folder's own page is made of its results alone, so it may be made again. Any other is kept.
static bool report(Arena *arena, const Options *options, Failure *failure) {
    const TextList *folders = &options->operands;
    bool is_own = folders->count == 1 && !options->output && report_has_results(folders->items[0]);
    ReportOptions settings = {.folders = folders->items,
                              .count = folders->count,
                              .into = is_own ? folders->items[0]
                                             : folder_choose(arena, options->output, "report"),
                              .is_thorough = true};
    if (!is_own && !folder_check_unused(settings.into, NAMES(REPORT_FILE), failure))
        return false;
    const json_t *result = report_write(arena, &settings, failure);
    if (!result)
        return false;
    if (options->json) {
        show_json(result);
        return true;
    }
    printf("Wrote %s\n", show_text(result, "report"));
    size_t index;
    const json_t *entry;
    json_array_foreach(json_object_get(result, "results"), index, entry) {
        show_row(show_text(entry, "kind"), "%s", show_text(entry, "folder"));
        if (json_object_get(entry, "missing"))
            show_row("", "%s", show_text(entry, "missing"));
        if (json_object_get(entry, "outdated"))
            show_row("", "%s", show_text(entry, "outdated"));
    }
    return true;
}

const Command REPORT_COMMAND = {
    .name = "report",
    .operands = "DIR...",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .summary = "Write one HTML page for runs, ensembles, predictions and sweeps",
    .example = "lagloop run example3 -o first\n"
               "  lagloop simulate example3 -o paths\n"
               "  lagloop report first paths -o comparison",
    .option_groups = OPTIONS_OUTPUT | OPTIONS_JSON,
    .run = report,
};
