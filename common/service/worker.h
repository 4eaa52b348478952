// Does one slow job at a time on another thread, so that the loop can go on reading its links.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <uv.h>

typedef void Job(void *owner);

typedef struct {
    uv_async_t signal;
    pthread_t thread;
    void *owner;
    Job *work, *then, *closed;
    bool is_busy, has_thread;
} Worker;

void worker_open(Worker *worker, uv_loop_t *loop, void *owner);

// The loop calls `then` once `work` has returned. Until that, the worker is busy.
void worker_start(Worker *worker, Job *work, Job *then);

// The loop calls `closed` once any work has returned, in place of its `then`.
void worker_close(Worker *worker, Job *closed);
