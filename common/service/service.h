// The evaluator process.
#pragma once

typedef struct {
    const char *role;
    const char *listen, *connect; // HOST:PORT
    int socket;                   // one that `lagloop run` connected, or -1
    const char *key;
    const char *data, *program;
} ServiceOptions;

// Each returns the exit status. service_main is the whole of an evaluator's main.
int service_run(const ServiceOptions *options);
int service_main(const char *role, int argc, char **argv);
