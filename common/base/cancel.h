// How a long job learns that it is no longer wanted.
#pragma once

#include "base/failure.h"

typedef struct {
    bool (*is_asked)(void *context); // any thread may call it; once true, it stays so
    void *context;
} Cancel;

// NULL is never cancelled.
static inline bool cancel_is_asked(const Cancel *cancel) {
    return cancel && cancel->is_asked(cancel->context);
}

// False, with STATUS_INTERRUPTED, once it is asked for.
static inline bool cancel_check(const Cancel *cancel, Failure *failure) {
    if (!cancel_is_asked(cancel))
        return true;
    failure_set(failure, STATUS_INTERRUPTED, "interrupted");
    return false;
}
