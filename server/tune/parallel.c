#include "tune/parallel.h"

#include "base/numbers.h"
#include "base/thread_pool.h"

typedef struct {
    void (*work)(void *context, size_t job);
    void *context;
} Job;

static bool do_job(void *context, size_t number, size_t thread, Failure *failure) {
    (void)thread, (void)failure;
    const Job *job = context;
    job->work(job->context, number);
    return true;
}

static bool take_nothing(void *context, size_t number, Failure *failure) {
    (void)context, (void)number, (void)failure;
    return true;
}

void parallel_for(size_t jobs, size_t threads, void (*work)(void *context, size_t job),
                  void *context) {
    ThreadPool pool = {jobs,        min_size(threads, jobs), jobs, &(Job){work, context}, do_job,
                       take_nothing};
    if (jobs)
        thread_pool_run(&pool, &(Failure){0});
}
