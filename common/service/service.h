// The evaluator process.
#pragma once

#include "model/copies.h"

typedef struct {
    const char *role;             // lagloop-ROLE is this program
    Copies copies;                // that it serves
    size_t links;                 // that it dials, or was given
    const char *listen, *connect; // HOST:PORT
    int socket;                   // the first of those that `lagloop run` connected, or -1
    int datagram_socket;          // the first of those beside them, or 0
    const char *key;
    const char *data, *program;
} ServiceOptions;

// Each returns the exit status. service_main is the whole of an evaluator's main.
int service_run(const ServiceOptions *options);
int service_main(const char *role, int argc, char **argv);
