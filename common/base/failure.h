// The one error contract: a function that can fail returns false or NULL and fills a Failure.
// Callers add context with failure_wrap; only a program's main prints it.
#pragma once

#include <stdbool.h>

// Each value is also the exit status that it leads to.
typedef enum {
    STATUS_DONE = 0,
    STATUS_FAILED = 1,
    STATUS_BAD_INPUT = 2,
    STATUS_INTERRUPTED = 130,
} Status;

typedef struct {
    Status status;
    char message[1024];
} Failure;

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

PRINTF_LIKE(3) void failure_set(Failure *failure, Status status, const char *format, ...);

// Puts "CONTEXT: " before the message.
PRINTF_LIKE(2) void failure_add_context(Failure *failure, const char *format, ...);

// These are false, so that `return fail(...)` ends a function.
#define fail(failure, ...) (failure_set(failure, STATUS_FAILED, __VA_ARGS__), failure_result())
#define refuse(failure, ...) (failure_set(failure, STATUS_BAD_INPUT, __VA_ARGS__), failure_result())
#define failure_wrap(failure, ...) (failure_add_context(failure, __VA_ARGS__), failure_result())

static inline bool failure_result(void) {
    return false;
}
