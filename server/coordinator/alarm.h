// Wakes a libuv loop at an absolute time. libuv's own timers count whole milliseconds, and drift.
#pragma once

#include "base/failure.h"
#include "base/numbers.h"

#include <uv.h>

typedef struct {
    int fd;
    uv_poll_t poll;
    Nanoseconds set_for;
} Alarm;

bool alarm_open(Alarm *alarm, uv_loop_t *loop, Failure *failure);

// `time` is on clock_now's clock.
void alarm_set(Alarm *alarm, Nanoseconds time);

void alarm_close(Alarm *alarm);
