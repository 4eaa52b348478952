#include "cli/command.h"
#include "cli/show.h"

static json_t *list_built_in(Arena *arena, Failure *failure) {
    json_t *list = value_owned(arena, json_array());
    for (const Embedded *each = BUILT_IN_SCENARIOS; each->name; each++) {
        const json_t *document = value_parse(arena, arena_print(arena, "%s", each->text), failure);
        json_array_append_new(list, json_pack("{ss ss}", "name", source_built_in_name(arena, each),
                                              "description", show_text(document, "description")));
    }
    return list;
}

static bool scenarios(Arena *arena, const Options *options, Failure *failure) {
    if (options->operands.count) {
        const char *text = source_built_in_text(arena, options->operands.items[0], failure);
        if (text)
            fputs(text, stdout);
        return text;
    }
    json_t *list = list_built_in(arena, failure), *entry;
    size_t index;
    if (options->json) {
        show_json(value_owned(arena, json_pack("{sO}", "scenarios", list)));
        return true;
    }
    json_array_foreach(list, index, entry) {
        printf("%-14s %s\n", show_text(entry, "name"), show_text(entry, "description"));
    }
    return true;
}

const Command SCENARIOS_COMMAND = {
    .name = "scenarios",
    .operands = "[NAME]",
    .most_operands = 1,
    .summary = "List the built-in scenarios, or print one to start from",
    .example = "lagloop scenarios example3 > mine.json",
    .option_groups = OPTIONS_JSON,
    .run = scenarios,
};
