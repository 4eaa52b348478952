#include "base/crew.h"

#include "base/arena.h"

#include <pthread.h>

typedef struct {
    const Crew *crew;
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
    const Crew *crew = shift->crew;
    Failure why;
    for (; shift->taken < shift->end && shift->is_done[shift->taken % crew->slots];
         shift->taken++) {
        shift->is_done[shift->taken % crew->slots] = false;
        if (!crew->take(crew->context, shift->taken, &why))
            stop_at(shift, shift->taken, &why);
    }
    pthread_cond_broadcast(&shift->slot_freed);
}

static void *work(void *context) {
    Shift *shift = context;
    const Crew *crew = shift->crew;
    Failure why;
    pthread_mutex_lock(&shift->lock);
    size_t thread = shift->threads_started++;
    while (shift->started < shift->end) {
        if (shift->started - shift->taken == crew->slots) {
            pthread_cond_wait(&shift->slot_freed, &shift->lock);
            continue;
        }
        size_t job = shift->started++;
        pthread_mutex_unlock(&shift->lock);
        bool ok = crew->work(crew->context, job, thread, &why);
        pthread_mutex_lock(&shift->lock);
        shift->is_done[job % crew->slots] = ok;
        if (!ok)
            stop_at(shift, job, &why);
        take_results(shift);
    }
    pthread_mutex_unlock(&shift->lock);
    return NULL;
}

bool crew_run(const Crew *crew, Failure *failure) {
    Arena arena = {0};
    Shift shift = {.crew = crew,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .slot_freed = PTHREAD_COND_INITIALIZER,
                   .end = crew->jobs,
                   .is_done = arena_new(&arena, bool, crew->slots),
                   .failure = failure};
    pthread_t *helpers = arena_new(&arena, pthread_t, crew->threads);
    size_t count = 0; // if the system gives fewer threads, those do all the jobs
    while (count + 1 < crew->threads && pthread_create(&helpers[count], NULL, work, &shift) == 0)
        count++;
    work(&shift);
    while (count)
        pthread_join(helpers[--count], NULL);
    arena_free(&arena);
    return shift.end == crew->jobs;
}
