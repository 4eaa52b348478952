#include "base/startup.h"
#include "data/dataset.h"
#include "service/service.h"

#include <argp.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    OPTION_LISTEN = 256,
    OPTION_CONNECT,
    OPTION_KEY,
    OPTION_DATA,
    OPTION_PROGRAM,
    OPTION_SOCKET
};

static const struct argp_option OPTIONS[] = {
    {"listen", OPTION_LISTEN, "HOST:PORT", 0,
     "Wait for coordinators, and serve one run after another. Port 0 picks a free one", 0},
    {"connect", OPTION_CONNECT, "HOST:PORT", 0,
     "Dial a coordinator that was started with --listen, until it answers", 0},
    {"key", OPTION_KEY, "FILE", 0, "The key from `lagloop keygen`; needed off loopback", 0},
    {"data", OPTION_DATA, "FILE", 0, "This evaluator's own rows for a regression: CSV or LIBSVM",
     0},
    {"program", OPTION_PROGRAM, "CMD", 0, "The shell command that computes f for a program problem",
     0},
    {"socket", OPTION_SOCKET, "FD", OPTION_HIDDEN, "A link that `lagloop run` has opened", 0},
    {0},
};

static error_t parse_option(int key, char *argument, struct argp_state *state) {
    ServiceOptions *options = state->input;
    switch (key) {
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
    case ARGP_KEY_END:
        if (!!options->listen + !!options->connect + (options->socket >= 0) != 1)
            argp_error(state, "give either --listen HOST:PORT or --connect HOST:PORT");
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
               "  lagloop run example3 --cloud HOST:7000 --key lab.key",
    };
    ServiceOptions options = {.role = role, .socket = -1};
    startup_prepare();
    argp_program_version = "lagloop " LAGLOOP_VERSION;
    argp_err_exit_status = STATUS_BAD_INPUT;
    argp_parse(&PARSER, argc, argv, 0, NULL, &options);
    return service_run(&options);
}
