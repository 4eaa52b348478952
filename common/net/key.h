// The pre-shared key: 32 random bytes, stored as 64 hexadecimal digits on one line.
#pragma once

#include "base/arena.h"

#include <openssl/ssl.h>

// Writes a new key that only its owner can read. An existing file is left alone.
bool key_generate(const char *path, Failure *failure);

// TLS 1.3 that accepts only a peer with the same key. The arena owns it.
SSL_CTX *key_load(Arena *arena, const char *path, Failure *failure);
