#include "coordinator/child.h"

#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { GRACE_MILLISECONDS = 1000, FIRST_SOCKET = STDERR_FILENO + 1 };

static void close_handles(Child *child) {
    uv_close((uv_handle_t *)&child->process, NULL);
    uv_close((uv_handle_t *)&child->grace, NULL);
    child->is_running = false;
}

static void on_child_exit(uv_process_t *process, int64_t status, int signal) {
    (void)status, (void)signal;
    close_handles(process->data);
}

static char **arguments_for(Arena *arena, char *program, const EvaluatorModel *model, size_t count,
                            bool has_datagrams) {
    const struct {
        const char *name, *value;
    } options[] = {
        {"socket", arena_print(arena, "%d", FIRST_SOCKET)},
        {"datagram-socket", has_datagrams ? arena_print(arena, "%zu", FIRST_SOCKET + count) : NULL},
        {"copies", arena_print(arena, "%zu", count)},
        {"data", model->data},
        {"program", model->program}};
    char **arguments = arena_new(arena, char *, 1 + COUNT_OF(options) + 1), **next = arguments;
    *next++ = program;
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (options[i].value)
            *next++ = arena_print(arena, "--%s=%s", options[i].name, options[i].value);
    return arguments;
}

Child *child_start(Arena *arena, uv_loop_t *loop, const EvaluatorModel *model, const int *sockets,
                   size_t count, bool has_datagrams, Failure *failure) {
    size_t socket_count = has_datagrams ? 2 * count : count;
    char self[PATH_MAX] = "";
    uv_exepath(self, &(size_t){sizeof self});
    char *program = arena_print(arena, "%s/lagloop-%s", dirname(self),
                                strcmp(model->name, "cloud") == 0 ? "cloud" : "mobile");
    uv_stdio_container_t *descriptors =
        arena_new(arena, uv_stdio_container_t, FIRST_SOCKET + socket_count);
    descriptors[STDERR_FILENO] = (uv_stdio_container_t){UV_INHERIT_FD, {.fd = STDERR_FILENO}};
    for (size_t j = 0; j < socket_count; j++)
        descriptors[FIRST_SOCKET + j] = (uv_stdio_container_t){UV_INHERIT_FD, {.fd = sockets[j]}};
    uv_process_options_t options = {
        .exit_cb = on_child_exit,
        .file = program,
        .args = arguments_for(arena, program, model, count, has_datagrams),
        .flags = UV_PROCESS_DETACHED, // so that Ctrl-C reaches only the coordinator
        .stdio_count = FIRST_SOCKET + (int)socket_count,
        .stdio = descriptors,
    };
    Child *child = arena_new(arena, Child, 1);
    uv_timer_init(loop, &child->grace);
    int error = uv_spawn(loop, &child->process, &options);
    child->process.data = child->grace.data = child;
    child->is_running = true;
    if (!error)
        return child;
    close_handles(child);
    fail(failure, "cannot start %s: %s: install the three programs in one folder", program,
         uv_strerror(error));
    return NULL;
}

static void on_grace_over(uv_timer_t *timer) {
    uv_process_kill(&((Child *)timer->data)->process, SIGKILL);
}

void child_stop(Child *child) {
    if (child->is_running)
        uv_timer_start(&child->grace, on_grace_over, GRACE_MILLISECONDS, 0);
}
