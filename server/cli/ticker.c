#include "cli/ticker.h"

#include "base/machine.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

Ticker ticker_open(const char *unit) {
    return (Ticker){.unit = unit, .is_wanted = isatty(STDERR_FILENO)};
}

// "1200 of 4000 steps, 3 s left" and `extra`, about ten times a second.
static void ticker_show(Ticker *ticker, int64_t done, int64_t all, const char *extra) {
    Nanoseconds now = ticker->is_wanted ? clock_now() : 0;
    if (!ticker->is_wanted || now < ticker->next_update)
        return;
    if (!ticker->is_shown) {
        ticker->began = now;
        ticker->done_at_first = done;
    }
    ticker->is_shown = true;
    ticker->next_update = now + 90 * MILLISECOND;
    char left[40] = "";
    if (done > ticker->done_at_first) {
        double seconds = seconds_from(now - ticker->began) * (double)(all - done) /
                         (double)(done - ticker->done_at_first);
        snprintf(left, sizeof left, ", %.0f %s left", ceil(seconds < 120 ? seconds : seconds / 60),
                 seconds < 120 ? "s" : "min");
    }
    fprintf(stderr, CLEAR_LINE "%lld of %lld %s%s%s", (long long)done, (long long)all, ticker->unit,
            left, extra);
}

void ticker_clear(Ticker *ticker) {
    if (ticker->is_shown)
        fputs(CLEAR_LINE, stderr);
    ticker->is_shown = false;
}

void ticker_count(void *ticker, size_t done, size_t all) {
    ticker_show(ticker, (int64_t)done, (int64_t)all, "");
}

static void show_step(void *ticker, int64_t n, int64_t steps, double error) {
    char extra[40] = "";
    if (!isnan(error))
        snprintf(extra, sizeof extra, ", error %.3g", error);
    ticker_show(ticker, n, steps, extra);
}

static void show_notice(void *ticker, const char *text) {
    ticker_clear(ticker);
    fprintf(stderr, "%s\n", text);
}

RunWatcher ticker_watcher(Ticker *ticker) {
    return (RunWatcher){.context = ticker, .progress = show_step, .notice = show_notice};
}
