#include "program/process.h"

#include "base/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOT_RUNNABLE = 126, NOT_FOUND = 127 }; // the shell's exit statuses
#define TIME_TO_EXIT (2 * SECOND)

struct Process {
    pid_t group; // the shell's id, and its process group's
    int input, output;
    // The program's end of `input`. While it is open here too, a write never raises SIGPIPE.
    int input_reader;
    // A shell in the same group, which kills it when `lifeline` closes, however this process ends.
    pid_t watchdog;
    int lifeline;
    bool has_failed;
};

// Does not reap, so that the group's id stays ours until it has been killed.
static bool wait_for_exit(const Process *process, Nanoseconds patience, siginfo_t *exit) {
    for (Nanoseconds deadline = clock_now() + patience;; usleep(200)) {
        *exit = (siginfo_t){0};
        if (waitid(P_PID, (id_t)process->group, exit, WEXITED | WNOHANG | WNOWAIT) != 0)
            return false;
        if (exit->si_pid || clock_now() >= deadline)
            return exit->si_pid;
    }
}

static void stop(void *resource) {
    Process *process = resource;
    close(process->input);
    close(process->input_reader);
    if (process->group) {
        wait_for_exit(process, process->has_failed ? 0 : TIME_TO_EXIT, &(siginfo_t){0});
        kill(-process->group, SIGKILL);
        waitpid(process->group, NULL, 0);
    }
    close(process->lifeline);
    if (process->watchdog)
        waitpid(process->watchdog, NULL, 0);
    close(process->output);
}

static char **environment_with(Arena *arena, const char *const variables[]) {
    size_t added = 0, inherited = 0;
    while (variables[added])
        added++;
    while (environ[inherited])
        inherited++;
    char **all = arena_new(arena, char *, added + inherited + 1);
    memcpy(all, variables, added * sizeof *all);
    for (size_t i = 0, count = added; i < inherited; i++) {
        bool is_replaced = false;
        for (size_t j = 0; j < added; j++)
            is_replaced |= strncmp(environ[i], variables[j], strcspn(variables[j], "=") + 1) == 0;
        if (!is_replaced)
            all[count++] = environ[i];
    }
    return all;
}

// Starts a shell in `group`, or in a new one if that is 0, with none of this process's signal
// settings. Returns its id, or 0 with errno set.
static pid_t spawn(const char *command, char **environment, pid_t group, int input, int output) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setpgroup(&attributes, group);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
    char *arguments[] = {"sh", "-c", (char *)command, NULL};
    pid_t id;
    int error = posix_spawn(&id, "/bin/sh", &actions, &attributes, arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = error;
    return error ? 0 : id;
}

Process *process_start(Arena *arena, const char *command, const char *const variables[],
                       Failure *failure) {
    int input[2] = {-1, -1}, output[2] = {-1, -1}, lifeline[2] = {-1, -1};
    bool ok = pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0 &&
              pipe2(lifeline, O_CLOEXEC) == 0;
    Process *process = arena_new(arena, Process, 1);
    *process = (Process){
        .input = input[1], .input_reader = input[0], .output = output[0], .lifeline = lifeline[1]};
    arena_defer(arena, stop, process);
    if (ok)
        process->group = spawn(command, environment_with(arena, variables), 0, input[0], output[1]);
    if (process->group)
        process->watchdog = spawn("read -r nothing; kill -s KILL 0", environ, process->group,
                                  lifeline[0], STDERR_FILENO);
    if (!process->watchdog)
        fail(failure, "could not be started: %s", strerror(errno));
    close(output[1]);
    close(lifeline[0]);
    if (!process->watchdog)
        return NULL;
    fcntl(process->input, F_SETFL, O_NONBLOCK);
    return process;
}

typedef struct {
    char *bytes;
    size_t got, size; // a line has room for `size`, and any other reply must fill it
    bool is_line;
    int cancel;
} Reply;

static bool is_whole(const Reply *reply) {
    return reply->is_line ? reply->got && reply->bytes[reply->got - 1] == '\n'
                          : reply->got == reply->size;
}

static bool explain_end(const Process *process, const Reply *reply, Failure *failure) {
    char written[80] = "no whole line";
    if (!reply->is_line)
        snprintf(written, sizeof written, "%zu of a reply's %zu bytes", reply->got, reply->size);
    siginfo_t exit;
    if (!wait_for_exit(process, TIME_TO_EXIT, &exit))
        return fail(failure, "closed its standard output after %s", written);
    int status = exit.si_status;
    if (exit.si_code != CLD_EXITED)
        return fail(failure, "was killed by signal %d (%s)", status, strsignal(status));
    if (status == NOT_RUNNABLE || status == NOT_FOUND)
        return refuse(failure, "could not be run (exit status %d): check the command", status);
    return fail(failure,
                "exited with status %d after writing %s: it must answer requests until its "
                "standard input ends",
                status, written);
}

static bool explain_silence(Nanoseconds patience, const Reply *reply, Failure *failure) {
    if (reply->got && reply->is_line)
        return fail(failure, "did not end its line in %g s: write a line break after the object",
                    seconds_from(patience));
    if (reply->got)
        return fail(failure,
                    "wrote only %zu of a reply's %zu bytes in %g s: write a double for each "
                    "dimension, and then the loss",
                    reply->got, reply->size, seconds_from(patience));
    return fail(failure,
                "gave no reply in %g s: flush standard output after each reply, or raise "
                "`timeout` if it needs longer",
                seconds_from(patience));
}

static bool explain_surplus(const Reply *reply, Failure *failure) {
    return reply->is_line
               ? fail(failure, "wrote a line of over %zu bytes: write only numbers", reply->size)
               : fail(failure,
                      "wrote more than a reply's %zu bytes: check the dimension, and print "
                      "messages to standard error",
                      reply->size);
}

// Reads while it writes, since a program may answer a long request piece by piece.
static bool exchange(Process *process, struct iovec request, Reply *reply, Nanoseconds patience,
                     Failure *failure) {
    Nanoseconds deadline = clock_now() + patience;
    while (!is_whole(reply) || request.iov_len) {
        ssize_t sent = request.iov_len ? writev(process->input, &request, 1) : 0;
        if (sent > 0)
            request =
                (struct iovec){(char *)request.iov_base + sent, request.iov_len - (size_t)sent};
        struct pollfd ends[] = {
            {process->output, POLLIN, 0}, {reply->cancel, POLLIN, 0}, {process->input, POLLOUT, 0}};
        int64_t wait = (deadline - clock_now() + MILLISECOND - 1) / MILLISECOND;
        int ready = poll(ends, request.iov_len ? 3 : 2, (int)max_i64(min_i64(wait, 1000), 0));
        if (ends[1].revents) {
            failure_set(failure, STATUS_INTERRUPTED, "interrupted");
            return false;
        }
        if (ready == 0 && wait <= 0)
            return explain_silence(patience, reply, failure);
        if (!ends[0].revents)
            continue;
        char surplus;
        struct iovec room[] = {{reply->bytes + reply->got, reply->size - reply->got},
                               {&surplus, 1}};
        ssize_t more = readv(process->output, room, 2);
        if (more == 0 || (more < 0 && errno != EINTR))
            return explain_end(process, reply, failure);
        reply->got += more > 0 ? (size_t)more : 0;
        if (reply->got > reply->size)
            return explain_surplus(reply, failure);
    }
    return true;
}

bool process_exchange(Process *process, const void *request, size_t request_size, void *reply,
                      size_t reply_size, Nanoseconds patience, Failure *failure) {
    struct iovec bytes = {(void *)request, request_size};
    Reply wanted = {reply, .size = reply_size, .cancel = -1};
    process->has_failed = !exchange(process, bytes, &wanted, patience, failure);
    return !process->has_failed;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the line is written through `wanted`
bool process_ask_line(Process *process, const void *request, size_t request_size, char *line,
                      size_t *length, Nanoseconds patience, int cancel, Failure *failure) {
    struct iovec bytes = {(void *)request, request_size};
    Reply wanted = {line, .size = *length, .is_line = true, .cancel = cancel};
    process->has_failed = !exchange(process, bytes, &wanted, patience, failure);
    *length = wanted.got;
    return !process->has_failed;
}
