#include "coordinator/deadline_timer.h"

#include <errno.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

static void on_ring(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    DeadlineTimer *timer = poll->data;
    uint64_t rings;
    if (read(timer->fd, &rings, sizeof rings) > 0)
        timer->set_for = NEVER;
}

bool deadline_timer_open(DeadlineTimer *timer, uv_loop_t *loop, Failure *failure) {
    timer->set_for = NEVER;
    timer->fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (timer->fd < 0)
        return fail(failure, "cannot make a timer: %s", strerror(errno));
    uv_poll_init(loop, &timer->poll, timer->fd);
    timer->poll.data = timer;
    uv_poll_start(&timer->poll, UV_READABLE, on_ring);
    return true;
}

void deadline_timer_set(DeadlineTimer *timer, Nanoseconds time) {
    struct itimerspec when = {.it_value = {.tv_sec = time / SECOND, .tv_nsec = time % SECOND}};
    if (time != timer->set_for)
        timerfd_settime(timer->fd, TFD_TIMER_ABSTIME, &when, NULL);
    timer->set_for = time;
}

void deadline_timer_close(DeadlineTimer *timer) {
    if (!timer->poll.data)
        return;
    uv_close((uv_handle_t *)&timer->poll, NULL);
    close(timer->fd);
}
