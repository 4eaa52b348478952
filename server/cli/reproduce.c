#include "reproduce/reproduce.h"

#include "cli/command.h"
#include "cli/progress_line.h"
#include "cli/show.h"
#include "reproduce/claim.h"
#include "reproduce/page.h"
#include "results/folder.h"

static void show_topic(Arena *arena, const json_t *topic) {
    const json_t *claims = json_object_get(topic, "claims"), *claim;
    show_row(show_text(topic, "name"), "%2zu of %-2zu  %s", reproduce_count_held(topic),
             json_array_size(claims), show_text(topic, "title"));
    size_t i;
    json_array_foreach(claims, i, claim) {
        if (!claim_holds(claim))
            show_row("  FAIL", "%s Expected %s, measured %s.", show_text(claim, "statement"),
                     claim_expected(arena, claim), claim_measured(arena, claim));
    }
}

static void show_claims(Arena *arena, json_t *result, bool as_json) {
    if (!as_json)
        puts(reproduce_verdict(arena, result));
    size_t i;
    json_t *topic;
    json_array_foreach(json_object_get(result, "topics"), i, topic) {
        if (as_json)
            json_object_del(topic, "figures");
        else
            show_topic(arena, topic);
    }
    if (as_json)
        show_json(result);
    else
        show_row("page", "%s/" REPORT_FILE ", after %s", show_text(result, "folder"),
                 show_seconds(arena, show_number(result, "seconds")));
}

static bool reproduce(Arena *arena, const Options *options, Failure *failure) {
    ProgressLine progress = progress_line_open("topics");
    const char *folder = folder_choose(arena, options->output, "reproduce");
    ReproduceOptions settings = {.topics = options->operands.items,
                                 .topic_count = options->operands.count,
                                 .overrides = options->overrides.items,
                                 .override_count = options->overrides.count,
                                 .threads = (size_t)options->threads,
                                 .run = options_for_run(options, folder, (RunWatcher){0}),
                                 .progress = progress_line_count,
                                 .context = &progress};
    json_t *result = reproduce_run(arena, &settings, failure);
    progress_line_clear(&progress);
    if (!result)
        return false;
    show_claims(arena, result, options->json);
    return show_number(result, "failed") == 0 || fail(failure, "not every claim holds");
}

const Command REPRODUCE_COMMAND = {
    .name = "reproduce",
    .operands = "[TOPIC...]",
    .most_operands = SIZE_MAX,
    .summary = "Check the papers' figures and claims, and write them up as one page",
    .example = "lagloop reproduce",
    .option_groups = OPTIONS_SET | OPTIONS_OUTPUT | OPTIONS_JSON,
    .run = reproduce,
};
