// Wakes a libuv loop at an absolute time. libuv's own timers count whole milliseconds, and drift.
#pragma once

#include "base/failure.h"
#include "base/numbers.h"

#include <uv.h>

typedef struct {
    int fd;
    uv_poll_t poll;
    Nanoseconds set_for;
} DeadlineTimer;

bool deadline_timer_open(DeadlineTimer *timer, uv_loop_t *loop, Failure *failure);

// `time` is on clock_now's clock.
void deadline_timer_set(DeadlineTimer *timer, Nanoseconds time);

void deadline_timer_close(DeadlineTimer *timer);
