// A command is one file that defines a Command, and one line in this list.
#pragma once

#include "cli/options.h"

#define COMMANDS(X)                                                                                \
    X(DEMO_COMMAND)                                                                                \
    X(RUN_COMMAND)                                                                                 \
    X(RESUME_COMMAND)                                                                              \
    X(REPLAY_COMMAND)                                                                              \
    X(PREDICT_COMMAND)                                                                             \
    X(SIMULATE_COMMAND)                                                                            \
    X(SWEEP_COMMAND)                                                                               \
    X(TUNE_COMMAND)                                                                                \
    X(REPORT_COMMAND)                                                                              \
    X(REPRODUCE_COMMAND)                                                                           \
    X(SCENARIOS_COMMAND)                                                                           \
    X(KEYGEN_COMMAND)

struct Command {
    const char *name;
    const char *operands; // as in the usage line
    size_t least_operands, most_operands;
    const char *summary;
    const char *example; // lines of up to 76 characters, the command itself last
    unsigned option_groups;
    // The arena lasts until the program ends. On false, main prints the failure.
    bool (*run)(Arena *arena, const Options *options, Failure *failure);
};

#define DECLARE_COMMAND(name) extern const Command name;
COMMANDS(DECLARE_COMMAND)
