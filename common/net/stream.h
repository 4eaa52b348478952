// A socket that never blocks, plain or under TLS.
#pragma once

#include "base/failure.h"

#include <openssl/ssl.h>
#include <stdint.h>

typedef struct {
    int fd;
    SSL *tls;      // or NULL
    size_t sealed; // bytes that are encrypted, and wait for the socket
} Stream;

// These return the count of bytes moved: 0 if the socket is not ready, -1 if it never will be.
// The bytes that a write did not move must come first in the next.
ssize_t stream_read(Stream *stream, uint8_t *bytes, size_t room, Failure *failure);
ssize_t stream_write(Stream *stream, const uint8_t *bytes, size_t size);

// Whether a read may give bytes although the socket has none.
bool stream_has_buffered(const Stream *stream);

void stream_start_tls(Stream *stream, SSL_CTX *key, bool is_client);

// 1 once the peer has proved that it has the key, and otherwise as for a read.
int stream_handshake(Stream *stream, Failure *failure);

void stream_close(Stream *stream);

// Connects near[i] to far[i]: TCP sockets on loopback that nobody else can have joined.
bool stream_pairs(size_t count, int *near, int *far, Failure *failure);
