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

static char **arguments_for(Arena *arena, char *program, const EvaluatorModel *model) {
    const struct {
        const char *name, *value;
    } options[] = {{"socket", "3"}, {"data", model->data}, {"program", model->program}};
    char **arguments = arena_new(arena, char *, 1 + COUNT_OF(options) + 1), **next = arguments;
    *next++ = program;
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (options[i].value)
            *next++ = arena_print(arena, "--%s=%s", options[i].name, options[i].value);
    return arguments;
}

Child *child_start(Arena *arena, uv_loop_t *loop, const EvaluatorModel *model, int socket,
                   Failure *failure) {
    char self[PATH_MAX] = "";
    uv_exepath(self, &(size_t){sizeof self});
    char *program = arena_print(arena, "%s/lagloop-%s", dirname(self), model->name);
    uv_stdio_container_t descriptors[] = {{.flags = UV_IGNORE},
                                          {.flags = UV_IGNORE},
                                          {.flags = UV_INHERIT_FD, .data.fd = STDERR_FILENO},
                                          {.flags = UV_INHERIT_FD, .data.fd = socket}};
    uv_process_options_t options = {
        .exit_cb = on_child_exit,
        .file = program,
        .args = arguments_for(arena, program, model),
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
