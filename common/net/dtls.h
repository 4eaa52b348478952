// DTLS 1.2 on a connected UDP socket, under a key that both ends draw from their TLS link.
#pragma once

#include "base/failure.h"

#include <openssl/ssl.h>
#include <stdint.h>

typedef struct Dtls Dtls;

// It writes to `fd`, and never reads from it or closes it.
Dtls *dtls_open(SSL *link, int fd, bool is_client, Failure *failure);
void dtls_close(Dtls *dtls);

bool dtls_is_record(const uint8_t *bytes, size_t size);

// Takes one datagram, whose contents dtls_read then gives.
void dtls_feed(Dtls *dtls, const uint8_t *bytes, size_t size);

// Moves the handshake on. Returns the size of the next message, 0 if there is none, or -1 if the
// handshake has failed. Forged and replayed records are dropped.
int dtls_read(Dtls *dtls, uint8_t *bytes, int room);

// Sends the handshake's last flight again if its time has come. False once it has given up.
bool dtls_retry(Dtls *dtls);

bool dtls_is_open(const Dtls *dtls);
void dtls_write(Dtls *dtls, const uint8_t *bytes, size_t size);
