// HOST:PORT, and the rule that a link off loopback needs a key.
#pragma once

#include "base/arena.h"

#include <netdb.h>

typedef struct {
    const char *text; // as it was given
    const char *host; // NULL for ":PORT", which is every address of this machine
    const char *port;
} Address;

typedef struct {
    char text[INET6_ADDRSTRLEN + 32];
} AddressText;

// Takes "host:7000", "192.0.2.1:7000" and "[::1]:7000". With no key, refuses all but loopback.
bool address_parse(Arena *arena, const char *text, bool has_key, Address *address,
                   Failure *failure);

bool address_is_loopback(const struct sockaddr *address);

// `get` is getsockname or getpeername.
AddressText address_of_socket(int fd, __typeof__(getsockname) *get);
