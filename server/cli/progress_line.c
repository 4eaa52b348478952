#include "cli/progress_line.h"

#include "base/machine.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

ProgressLine progress_line_open(const char *unit) {
    return (ProgressLine){.unit = unit, .is_wanted = isatty(STDERR_FILENO)};
}

// "1200 of 4000 steps, 3 s left" and `extra`, about ten times a second.
static void progress_line_show(ProgressLine *progress, int64_t done, int64_t all,
                               const char *extra) {
    Nanoseconds now = progress->is_wanted ? clock_now() : 0;
    if (!progress->is_wanted || now < progress->next_update)
        return;
    if (!progress->is_shown) {
        progress->began = now;
        progress->done_at_first = done;
    }
    progress->is_shown = true;
    progress->next_update = now + 90 * MILLISECOND;
    char left[40] = "";
    if (done > progress->done_at_first) {
        double seconds = seconds_from(now - progress->began) * (double)(all - done) /
                         (double)(done - progress->done_at_first);
        snprintf(left, sizeof left, ", %.0f %s left", ceil(seconds < 120 ? seconds : seconds / 60),
                 seconds < 120 ? "s" : "min");
    }
    fprintf(stderr, CLEAR_LINE "%lld of %lld %s%s%s", (long long)done, (long long)all,
            progress->unit, left, extra);
}

void progress_line_clear(ProgressLine *progress) {
    if (progress->is_shown)
        fputs(CLEAR_LINE, stderr);
    progress->is_shown = false;
}

void progress_line_count(void *progress, size_t done, size_t all) {
    progress_line_show(progress, (int64_t)done, (int64_t)all, "");
}

static void show_step(void *progress, int64_t n, int64_t steps, double error) {
    char extra[40] = "";
    if (!isnan(error))
        snprintf(extra, sizeof extra, ", error %.3g", error);
    progress_line_show(progress, n, steps, extra);
}

static void show_notice(void *progress, const char *text) {
    progress_line_clear(progress);
    fprintf(stderr, "%s\n", text);
}

RunWatcher progress_line_watcher(ProgressLine *progress) {
    return (RunWatcher){.context = progress, .progress = show_step, .notice = show_notice};
}
