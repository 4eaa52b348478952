#include "cli/interrupt.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
    pthread_t thread;
    sigset_t signals;
    const char *advice;
    atomic_bool is_dismissed;
} Sentry;

static void *keep_watch(void *context) {
    Sentry *sentry = context;
    sigwait(&sentry->signals, &(int){0});
    if (sentry->is_dismissed)
        return NULL;
    fprintf(stderr, "%slagloop: interrupted: %s\n", isatty(STDERR_FILENO) ? "\n" : "",
            sentry->advice);
    _exit(STATUS_INTERRUPTED);
}

static void dismiss(void *context) {
    Sentry *sentry = context;
    sentry->is_dismissed = true;
    pthread_kill(sentry->thread, SIGINT);
    pthread_join(sentry->thread, NULL);
}

void interrupt_ends_program(Arena *arena, const char *advice) {
    Sentry *sentry = arena_new(arena, Sentry, 1);
    sentry->advice = advice;
    sigemptyset(&sentry->signals);
    sigaddset(&sentry->signals, SIGINT);
    sigaddset(&sentry->signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &sentry->signals, NULL);
    if (pthread_create(&sentry->thread, NULL, keep_watch, sentry) == 0)
        arena_defer(arena, dismiss, sentry);
    else
        pthread_sigmask(SIG_UNBLOCK, &sentry->signals, NULL);
}
