#include "base/startup.h"
#include "cli/command.h"

#include <argp.h>
#include <errno.h>
#include <string.h>

#define LIST_COMMAND(name) &(name),
static const Command *const ALL[] = {COMMANDS(LIST_COMMAND)};

static void print_help(FILE *stream) {
    fputs("Usage: lagloop COMMAND [OPTION...]\n"
          "The lab for stochastic approximation under network delay.\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(ALL); i++)
        fprintf(stream, "  %-10s  %s\n", ALL[i]->name, ALL[i]->summary);
    fputs(
        "\nStart with `lagloop demo`. `lagloop COMMAND --help` gives its options and an example.\n"
        "Exit status: 0 done (divergence is a result), 1 failed, 2 bad input, 130 interrupted.\n",
        stream);
}

static bool run_command(Arena *arena, int argc, char **argv, Failure *failure) {
    const char *names[COUNT_OF(ALL) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(ALL); i++)
        names[i] = ALL[i]->name;
    int index = text_find(argv[0], names);
    if (index < 0)
        return refuse(failure, "\"%s\" is not a command: %s", argv[0],
                      text_suggest(arena, argv[0], names));
    Options options = options_parse(arena, ALL[index], argc, argv);
    return ALL[index]->run(arena, &options, failure);
}

int main(int argc, char **argv) {
    startup_prepare();
    argp_program_version = "lagloop " LAGLOOP_VERSION;
    argp_err_exit_status = STATUS_BAD_INPUT;
    if (argc < 2) {
        print_help(stderr);
        return STATUS_BAD_INPUT;
    }
    Arena arena = {0};
    Failure failure = {0};
    bool ok = true;
    if (text_find(argv[1], NAMES("--help", "-h", "-?", "help")) >= 0)
        print_help(stdout);
    else if (text_find(argv[1], NAMES("--version", "-V")) >= 0)
        puts(argp_program_version);
    else
        ok = run_command(&arena, argc - 1, argv + 1, &failure);
    if (fflush(stdout) != 0 && ok && errno != EPIPE)
        ok = fail(&failure, "cannot write the output: %s", strerror(errno));
    if (!ok)
        fprintf(stderr, "lagloop: %s\n", failure.message);
    arena_free(&arena);
    return ok ? STATUS_DONE : (int)failure.status;
}
