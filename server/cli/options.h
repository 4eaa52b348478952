// The options of all commands. Each is a field here and a row in options.c.
#pragma once

#include "coordinator/coordinator.h"
#include "ensemble/simulate.h"
#include "scenarios/source.h"

typedef struct Command Command;

enum {
    OPTIONS_SET = 1 << 0,
    OPTIONS_OUTPUT = 1 << 1,
    OPTIONS_JSON = 1 << 2,
    OPTIONS_PLACEMENT = 1 << 3,
    OPTIONS_ENSEMBLE = 1 << 4,
    OPTIONS_KEEP = 1 << 5,
    OPTIONS_UP_TO = 1 << 6,
    OPTIONS_SWEEP = 1 << 7,
    OPTIONS_LIVE = 1 << 8,
    OPTIONS_PROGRAM = 1 << 9,
    OPTIONS_GOING_ON = 1 << 10,
    OPTIONS_TUNE = 1 << 15,
    OPTIONS_ALONG = 1 << 16,
};

typedef struct {
    TextList operands;
    TextList overrides;
    const char *output, *program, *evaluate;
    bool json, live, allow_edit;
    Placement placement;
    int64_t paths, threads, keep;
    double epsilon;
    int64_t up_to; // −1 if it is not given
    const char *delay_of;
    TextList vary;
    TextList free, robust;
    const char *objective, *along;
    int64_t check_paths;
    const char *with, *shard, *best_by;
    int64_t repeat;
    uint64_t given;      // a bit for each row of the table
    const char *command; // the whole line, as a shell would take it
} Options;

// Ends the program on --help, and with status 2 on a mistake. argv[0] is the command's name.
Options options_parse(Arena *arena, const Command *command, int argc, char **argv);

// The name of an option that was given and is in none of these groups, or NULL.
const char *options_given_outside(const Options *options, unsigned groups);

// The value of each option that is in one of `groups` and in none of `except`, by name.
json_t *options_describe(Arena *arena, const Options *options, unsigned groups, unsigned except);

// The first operand, with --set.
ScenarioSource options_source(const Options *options);

RunOptions options_for_run(const Options *options, const char *folder, RunWatcher watcher);
SimulateOptions options_for_simulate(const Options *options);
