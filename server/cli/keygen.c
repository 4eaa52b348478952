#include "cli/command.h"
#include "net/key.h"

static bool keygen(Arena *arena, const Options *options, Failure *failure) {
    (void)arena;
    const char *path = options->operands.items[0];
    if (!key_generate(path, failure))
        return false;
    printf("Wrote %s. Copy it privately to each machine, and pass it there with --key.\n", path);
    return true;
}

const Command KEYGEN_COMMAND = {
    .name = "keygen",
    .operands = "FILE",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Write a new key for links between machines",
    .example = "lagloop keygen lab.key",
    .run = keygen,
};
