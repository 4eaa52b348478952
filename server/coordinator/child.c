#include "coordinator/child.h"

#include <libgen.h>
#include <limits.h>
#include <unistd.h>

enum { GRACE_MILLISECONDS = 1000 };

static void close_handles(Child *child) {
    uv_close((uv_handle_t *)&child->process, NULL);
    uv_close((uv_handle_t *)&child->grace, NULL);
    child->is_running = false;
}

static void on_child_exit(uv_process_t *process, int64_t status, int signal) {
    (void)status, (void)signal;
    close_handles(process->data);
}

Child *child_start(Arena *arena, uv_loop_t *loop, const EvaluatorModel *model, int socket,
                   Failure *failure) {
    char self[PATH_MAX] = "";
    uv_exepath(self, &(size_t){sizeof self});
    char *program = arena_print(arena, "%s/lagloop-%s", dirname(self), model->role);
    char *arguments[] = {program, "--socket=3", NULL, NULL, NULL}, **more = arguments + 2;
    if (model->data)
        *more++ = arena_print(arena, "--data=%s", model->data);
    if (model->program)
        *more = arena_print(arena, "--program=%s", model->program);
    uv_stdio_container_t descriptors[] = {{.flags = UV_IGNORE},
                                          {.flags = UV_IGNORE},
                                          {.flags = UV_INHERIT_FD, .data.fd = STDERR_FILENO},
                                          {.flags = UV_INHERIT_FD, .data.fd = socket}};
    uv_process_options_t options = {
        .exit_cb = on_child_exit,
        .file = program,
        .args = arguments,
        .flags = UV_PROCESS_DETACHED, // so that Ctrl-C reaches only the coordinator
        .stdio_count = 4,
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
