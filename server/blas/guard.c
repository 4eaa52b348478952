#include "blas/guard.h"

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

// Weak, so that any other BLAS links too.
extern int openblas_get_parallel(void) __attribute__((weak));

// The library's state is the process's, so these are too.
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static cpu_set_t processors;

static bool needs_lock(void) {
    return !openblas_get_parallel || openblas_get_parallel() == 0;
}

void blas_enter(void) {
    if (needs_lock())
        pthread_mutex_lock(&turn);
}

void blas_leave(void) {
    if (needs_lock())
        pthread_mutex_unlock(&turn);
}

// The pool has a thread for each processor that the process may use while libraries load, which is
// too early to set OPENBLAS_NUM_THREADS. So for that moment it may use one.
static void hide_processors(void) {
    int current = sched_getcpu();
    if (current < 0 || sched_getaffinity(0, sizeof processors, &processors) != 0)
        return;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(current, &one);
    sched_setaffinity(0, sizeof one, &one);
}

__attribute__((section(".preinit_array"),
               used)) static void (*const before_libraries)(void) = hide_processors;

__attribute__((constructor)) static void restore_processors(void) {
    if (CPU_COUNT(&processors) > 0)
        sched_setaffinity(0, sizeof processors, &processors);
}
