// What the fuzz targets share.
#pragma once

#include "base/arena.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

// A copy that ends with a zero byte.
char *fuzz_text(Arena *arena, const uint8_t *bytes, size_t size);

// Writes a file into the working folder, which from the first call on is an empty temporary one.
void fuzz_write(const char *name, const void *bytes, size_t size);

// Aborts unless the outcome is a success, or a failure with a status and a message.
bool fuzz_check(bool ok, const Failure *failure);

// Whether JSON is safe to read as a scenario: it can name no file outside the working folder, and
// has no number that asks for much time or memory, which would only hide other findings.
bool fuzz_is_modest(const char *json, double largest);
