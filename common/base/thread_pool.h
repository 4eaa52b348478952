// Runs numbered jobs on threads, and takes their results in order, so that what comes out does not
// depend on the number of threads.
#pragma once

#include "base/failure.h"

#include <stddef.h>

typedef struct {
    size_t jobs, threads;
    size_t slots; // results that may wait to be taken: at least `threads`
    void *context;
    // Does a job, and leaves its result in the caller's slot `job % slots`. Many run at once.
    bool (*work)(void *context, size_t job, size_t thread, Failure *failure);
    // Called for one job at a time, in order.
    bool (*take)(void *context, size_t job, Failure *failure);
} ThreadPool;

// Stops at the first job that fails, once the jobs before it are taken.
bool thread_pool_run(const ThreadPool *pool, Failure *failure);
