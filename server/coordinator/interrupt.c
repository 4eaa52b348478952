#include "coordinator/interrupt.h"

#include "base/numbers.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

// Signals are the process's, so this state is too.
static _Atomic(const char *) last_words;
static atomic_int holders, alert = -1;
static atomic_bool is_noted;

static void on_signal(int number) {
    int interrupted_errno = errno;
    const char *words = last_words;
    if (holders || is_noted) {
        is_noted = true;
        eventfd_write(alert, 1);
    } else if (words) {
        (void)!write(STDERR_FILENO, words, strlen(words));
        _exit(STATUS_INTERRUPTED);
    } else {
        signal(number, SIG_DFL);
        raise(number);
    }
    errno = interrupted_errno;
}

static void catch_signals(void) {
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    struct sigaction hang_up;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN) // as under nohup
        sigaction(SIGHUP, &action, NULL);
}

static void forget_words(void *unused) {
    (void)unused;
    last_words = NULL;
}

void interrupt_ends_program(Arena *arena, const char *advice) {
    char *words = arena_print(arena, "%slagloop: interrupted: %s\n",
                              isatty(STDERR_FILENO) ? "\n" : "", advice);
    last_words = words;
    arena_defer(arena, forget_words, words);
    catch_signals();
}

static void release(void *unused) {
    (void)unused;
    holders--;
}

int interrupt_hold(Arena *arena, Failure *failure) {
    if (alert < 0)
        alert = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (alert < 0) {
        fail(failure, "cannot watch for Ctrl-C: %s", strerror(errno));
        return -1;
    }
    holders++;
    arena_defer(arena, release, &holders);
    catch_signals();
    return alert;
}

bool interrupt_check(Failure *failure) {
    if (!is_noted)
        return true;
    failure_set(failure, STATUS_INTERRUPTED, "interrupted");
    return false;
}
