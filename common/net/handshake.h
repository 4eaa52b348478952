// What the two ends of a link must agree on before anything else.
#pragma once

#include "net/frame.h"

#include <openssl/ssl.h>

enum { PROTOCOL_VERSION = 1 };
#define COORDINATOR_ROLE "coordinator"

// Which copy an evaluator that dials wants to be.
typedef struct {
    enum { CLAIM_ANY, CLAIM_WISHED, CLAIM_FIRM } kind;
    size_t copy;
} Claim;

typedef struct {
    const char *role;
    const char *const *peer_roles; // ends with NULL
    SSL_CTX *key;                  // or NULL
    Claim claim;
} Identity;

// The result may point to `claim`.
Lagloop__Hello handshake_make(const Identity *identity, Lagloop__Claim *claim);

Claim handshake_claim(const Lagloop__Hello *hello);

// The peer's role, from identity->peer_roles. NULL, with a refusal, if the two do not fit.
const char *handshake_check(const Identity *identity, const Message *message, Failure *failure);
