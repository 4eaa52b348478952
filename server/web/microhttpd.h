// libmicrohttpd, loaded when a live page needs it. Linking it would bring GnuTLS into every
// command, at 3 ms and 3 MB.
#pragma once

#include "base/failure.h"

#include <microhttpd.h>

#define MICROHTTPD_FUNCTIONS(X)                                                                    \
    X(start_daemon)                                                                                \
    X(stop_daemon)                                                                                 \
    X(lookup_connection_value)                                                                     \
    X(create_response_from_buffer)                                                                 \
    X(create_response_from_callback)                                                               \
    X(add_response_header)                                                                         \
    X(queue_response)                                                                              \
    X(destroy_response)

#define MICROHTTPD_POINTER(name) __typeof__(MHD_##name) *(name);
typedef struct {
    MICROHTTPD_FUNCTIONS(MICROHTTPD_POINTER)
} Microhttpd;

bool microhttpd_load(Microhttpd *mhd, Failure *failure);
