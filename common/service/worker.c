#include "service/worker.h"

static void on_closed(uv_handle_t *signal) {
    Worker *worker = signal->data;
    worker->closed(worker->owner);
}

static void on_done(uv_async_t *signal) {
    Worker *worker = signal->data;
    if (worker->has_thread)
        pthread_join(worker->thread, NULL);
    worker->is_busy = false;
    if (worker->closed)
        uv_close((uv_handle_t *)signal, on_closed);
    else
        worker->then(worker->owner);
}

void worker_open(Worker *worker, uv_loop_t *loop, void *owner) {
    *worker = (Worker){.owner = owner};
    uv_async_init(loop, &worker->signal, on_done);
    worker->signal.data = worker;
}

static void *work_and_signal(void *context) {
    Worker *worker = context;
    worker->work(worker->owner);
    uv_async_send(&worker->signal);
    return NULL;
}

// libuv's own pool has four threads, which a few slow copies would fill.
void worker_start(Worker *worker, Job *work, Job *then) {
    worker->work = work;
    worker->then = then;
    worker->is_busy = true;
    worker->has_thread = pthread_create(&worker->thread, NULL, work_and_signal, worker) == 0;
    if (!worker->has_thread)
        work_and_signal(worker);
}

void worker_close(Worker *worker, Job *closed) {
    worker->closed = closed;
    if (!worker->is_busy)
        uv_close((uv_handle_t *)&worker->signal, on_closed);
}
