// An evaluator process that this one starts and outlives.
#pragma once

#include "model/evaluator.h"

#include <uv.h>

typedef struct {
    uv_process_t process;
    uv_timer_t grace;
    bool is_running;
} Child;

// Starts an evaluator from this program's own folder, to serve each socket with `model`'s data
// and program. With datagrams, a UDP socket for each follows in `sockets`.
// The arena must outlive the loop.
Child *child_start(Arena *arena, uv_loop_t *loop, const EvaluatorModel *model, const int *sockets,
                   size_t count, bool has_datagrams, Failure *failure);

// The child ends when its link does. This kills it if that takes more than a moment.
void child_stop(Child *child);
