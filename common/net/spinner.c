#include "net/spinner.h"

#include <sched.h>

#define PATIENCE (40 * MICROSECOND)
#define LOST_TIME_SLICE MILLISECOND
enum { REST_RATIO = 20 };

bool spinner_receive(Spinner *spinner, Link *link) {
    Nanoseconds now = clock_now();
    if (now < spinner->resting_until)
        return false;
    for (Nanoseconds end = now + PATIENCE; now < end;) {
        // With more processes than cores, the peer may need this one.
        sched_yield();
        Nanoseconds away = clock_now() - now;
        now += away;
        // Yielding to a busy process costs its whole turn, while a sleeper is woken at once.
        if (away > LOST_TIME_SLICE)
            spinner->resting_until = now + REST_RATIO * min_i64(away, 10 * MILLISECOND);
        if (link_receive(link))
            return true;
    }
    return false;
}
