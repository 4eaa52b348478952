#include "coordinator/alarm.h"

#include <errno.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

static void on_ring(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    Alarm *alarm = poll->data;
    uint64_t rings;
    if (read(alarm->fd, &rings, sizeof rings) > 0)
        alarm->set_for = NEVER;
}

bool alarm_open(Alarm *alarm, uv_loop_t *loop, Failure *failure) {
    alarm->set_for = NEVER;
    alarm->fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (alarm->fd < 0)
        return fail(failure, "cannot make a timer: %s", strerror(errno));
    uv_poll_init(loop, &alarm->poll, alarm->fd);
    alarm->poll.data = alarm;
    uv_poll_start(&alarm->poll, UV_READABLE, on_ring);
    return true;
}

void alarm_set(Alarm *alarm, Nanoseconds time) {
    struct itimerspec when = {.it_value = {.tv_sec = time / SECOND, .tv_nsec = time % SECOND}};
    if (time != alarm->set_for)
        timerfd_settime(alarm->fd, TFD_TIMER_ABSTIME, &when, NULL);
    alarm->set_for = time;
}

void alarm_close(Alarm *alarm) {
    if (!alarm->poll.data)
        return;
    uv_close((uv_handle_t *)&alarm->poll, NULL);
    close(alarm->fd);
}
