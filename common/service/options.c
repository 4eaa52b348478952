#include "base/startup.h"
#include "data/dataset.h"
#include "net/link.h"
#include "service/service.h"

#include <argp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    OPTION_LISTEN = 256,
    OPTION_CONNECT,
    OPTION_NAME,
    OPTION_COPIES,
    OPTION_KEY,
    OPTION_DATA,
    OPTION_PROGRAM,
    OPTION_SOCKET,
    OPTION_DATAGRAM_SOCKET
};

static const struct argp_option OPTIONS[] = {
    {"listen", OPTION_LISTEN, "HOST:PORT", 0,
     "Wait for coordinators, and serve one run after another. Port 0 picks a free one", 0},
    {"connect", OPTION_CONNECT, "HOST:PORT", 0,
     "Dial a coordinator that was started with --listen, until it answers", 0},
    {"name", OPTION_NAME, "EVALUATOR", 0,
     "Serve the evaluator of this name in the scenario, in place of this program's own. With "
     "phone.3 or phone.0-24, serve just those copies of phone",
     0},
    {"copies", OPTION_COPIES, "N", 0,
     "With --connect, serve N copies, whichever are free (default 1)", 0},
    {"key", OPTION_KEY, "FILE", 0, "The key from `lagloop keygen`; needed off loopback", 0},
    {"data", OPTION_DATA, "FILE", 0, "This evaluator's own rows for a regression: CSV or LIBSVM",
     0},
    {"program", OPTION_PROGRAM, "CMD", 0, "The shell command that computes f for a program problem",
     0},
    {"socket", OPTION_SOCKET, "FD", OPTION_HIDDEN, "The first link that `lagloop run` has opened",
     0},
    {"datagram-socket", OPTION_DATAGRAM_SOCKET, "FD", OPTION_HIDDEN, "Its first UDP socket", 0},
    {0},
};

typedef struct {
    Arena arena;
    ServiceOptions options;
} Parsing;

static size_t parse_count(const char *text, struct argp_state *state) {
    unsigned long count = strtoul(text, NULL, 10);
    if (text[strspn(text, "0123456789")] || count < 1 || count > MAX_LINKS)
        argp_error(state, "--copies %s: give a whole number from 1 to %d", text, MAX_LINKS);
    return count;
}

static void settle(ServiceOptions *options, struct argp_state *state) {
    if (!!options->listen + !!options->connect + (options->socket >= 0) != 1)
        argp_error(state, "give either --listen HOST:PORT or --connect HOST:PORT");
    if (options->links && (options->listen || options->copies.count))
        argp_error(state, "--copies: %s: leave it out",
                   options->listen ? "an evaluator that listens serves as many as are dialled"
                                   : "--name says which copies to serve");
    if (options->copies.count > MAX_LINKS)
        argp_error(state, "--name: one process serves up to %d copies: name fewer", MAX_LINKS);
    options->links = max_size(max_size(options->links, options->copies.count), 1);
}

static error_t parse_option(int key, char *argument, struct argp_state *state) {
    Parsing *parsing = state->input;
    ServiceOptions *options = &parsing->options;
    Failure why;
    switch (key) {
    case OPTION_NAME:
        if (!copies_parse(&parsing->arena, argument, strlen(argument), &options->copies, &why))
            argp_error(state, "--name %s: %s", argument, why.message);
        return 0;
    case OPTION_COPIES:
        options->links = parse_count(argument, state);
        return 0;
    case OPTION_LISTEN:
        options->listen = argument;
        return 0;
    case OPTION_CONNECT:
        options->connect = argument;
        return 0;
    case OPTION_KEY:
        options->key = argument;
        return 0;
    case OPTION_DATA:
        if (!dataset_is_built_in(argument) && access(argument, R_OK) != 0)
            argp_failure(state, STATUS_BAD_INPUT, errno, "--data %s", argument);
        options->data = argument;
        return 0;
    case OPTION_PROGRAM:
        options->program = argument;
        return 0;
    case OPTION_SOCKET:
        options->socket = (int)strtol(argument, NULL, 10);
        return 0;
    case OPTION_DATAGRAM_SOCKET:
        options->datagram_socket = (int)strtol(argument, NULL, 10);
        return 0;
    case ARGP_KEY_END:
        settle(options, state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

int service_main(const char *role, int argc, char **argv) {
    static const struct argp PARSER = {
        .options = OPTIONS,
        .parser = parse_option,
        .doc = "An evaluator for lagloop: it answers a coordinator's requests with f(theta) and "
               "noise. `lagloop run` starts its own; start this one to run on another machine.\v"
               "Example:\n"
               "  lagloop-cloud --listen :7000 --key lab.key\n"
               "  lagloop run example3 --cloud HOST:7000 --key lab.key\n"
               "  lagloop-mobile --name phone --copies 10 --connect HOST:7001 --key lab.key",
    };
    Parsing parsing = {.options = {.role = role, .copies.name = role, .socket = -1}};
    startup_prepare();
    argp_program_version = "lagloop " LAGLOOP_VERSION;
    argp_err_exit_status = STATUS_BAD_INPUT;
    argp_parse(&PARSER, argc, argv, 0, NULL, &parsing);
    int status = service_run(&parsing.options);
    arena_free(&parsing.arena);
    return status;
}
