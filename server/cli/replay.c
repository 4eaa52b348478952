#include "ensemble/replay.h"

#include "cli/command.h"
#include "cli/show.h"

static bool replay(Arena *arena, const Options *options, Failure *failure) {
    const char *folder = options->operands.items[0];
    const json_t *result = replay_run(arena, folder, options->program, failure);
    if (!result)
        return false;
    const json_t *difference = json_object_get(result, "first_difference");
    if (options->json)
        show_json(result);
    else if (difference)
        printf("Different: the replay first parts from %s at step %.0f.\n",
               show_text(difference, "in"), show_number(difference, "n"));
    else
        printf("Identical: %.0f steps were recomputed, and all %.0f records have the same bits.\n",
               show_number(result, "steps"), show_number(result, "records"));
    return !difference ||
           fail(failure, "%s: was edited, or came from evaluators that compute something else",
                folder);
}

const Command REPLAY_COMMAND = {
    .name = "replay",
    .operands = "DIR",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Recompute a run from its telemetry, with no network, and compare",
    .example = "lagloop run example3 -o first\n  lagloop replay first",
    .option_groups = OPTIONS_JSON | OPTIONS_PROGRAM,
    .run = replay,
};
