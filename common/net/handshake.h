// What the two ends of a link must agree on before anything else.
#pragma once

#include "net/frame.h"

#include <openssl/ssl.h>

enum { PROTOCOL_VERSION = 1 };
#define COORDINATOR_ROLE "coordinator"

typedef struct {
    const char *role;
    const char *const *peer_roles; // ends with NULL
    SSL_CTX *key;                  // or NULL
} Identity;

Lagloop__Hello handshake_make(const Identity *identity);

// The peer's role, from identity->peer_roles. NULL, with a refusal, if the two do not fit.
const char *handshake_check(const Identity *identity, const Message *message, Failure *failure);
