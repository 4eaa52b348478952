// A data file's text, a piece at a time, so that a large one is never in memory whole.
#pragma once

#include "base/arena.h"

#include <openssl/evp.h>
#include <stdio.h>

typedef struct {
    char *text; // the current piece, which may be changed, followed by a zero byte
    size_t size;
    bool is_last;
    FILE *file;
    char *buffer;
    size_t total;
    EVP_MD_CTX *digest;
} Reading;

// Reads the first piece, less any byte-order mark. The arena closes the file.
bool reading_open(Arena *arena, const char *path, Reading *reading, Failure *failure);

bool reading_advance(Reading *reading, Failure *failure);

// After the last piece.
const char *reading_sha256(Arena *arena, Reading *reading);
