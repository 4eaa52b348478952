#include "base/thread_pool.h"

#include "base/arena.h"

#include <pthread.h>

typedef struct {
    const ThreadPool *pool;
    pthread_mutex_t lock; // guards the rest
    pthread_cond_t slot_freed;
    size_t threads_started, started, taken;
    size_t end; // the number of jobs, or the first that failed
    bool *is_done;
    Failure *failure;
} Shift;

static void stop_at(Shift *shift, size_t job, const Failure *why) {
    if (job >= shift->end)
        return;
    shift->end = job;
    *shift->failure = *why;
}

static void take_results(Shift *shift) {
    const ThreadPool *pool = shift->pool;
    Failure why;
    for (; shift->taken < shift->end && shift->is_done[shift->taken % pool->slots];
         shift->taken++) {
        shift->is_done[shift->taken % pool->slots] = false;
        if (!pool->take(pool->context, shift->taken, &why))
            stop_at(shift, shift->taken, &why);
    }
    pthread_cond_broadcast(&shift->slot_freed);
}

static void *work(void *context) {
    Shift *shift = context;
    const ThreadPool *pool = shift->pool;
    Failure why;
    pthread_mutex_lock(&shift->lock);
    size_t thread = shift->threads_started++;
    while (shift->started < shift->end) {
        if (shift->started - shift->taken == pool->slots) {
            pthread_cond_wait(&shift->slot_freed, &shift->lock);
            continue;
        }
        size_t job = shift->started++;
        pthread_mutex_unlock(&shift->lock);
        bool ok = pool->work(pool->context, job, thread, &why);
        pthread_mutex_lock(&shift->lock);
        shift->is_done[job % pool->slots] = ok;
        if (!ok)
            stop_at(shift, job, &why);
        take_results(shift);
    }
    pthread_mutex_unlock(&shift->lock);
    return NULL;
}

bool thread_pool_run(const ThreadPool *pool, Failure *failure) {
    Arena arena = {0};
    Shift shift = {.pool = pool,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .slot_freed = PTHREAD_COND_INITIALIZER,
                   .end = pool->jobs,
                   .is_done = arena_new(&arena, bool, pool->slots),
                   .failure = failure};
    pthread_t *helpers = arena_new(&arena, pthread_t, pool->threads);
    size_t count = 0; // if the system gives fewer threads, those do all the jobs
    while (count + 1 < pool->threads && pthread_create(&helpers[count], NULL, work, &shift) == 0)
        count++;
    work(&shift);
    while (count)
        pthread_join(helpers[--count], NULL);
    arena_free(&arena);
    return shift.end == pool->jobs;
}
