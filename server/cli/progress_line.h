// The progress line: on standard error, and only on a terminal.
#pragma once

#include "coordinator/coordinator.h"

typedef struct {
    const char *unit; // what is being counted, in the plural
    bool is_wanted, is_shown;
    Nanoseconds began, next_update;
    int64_t done_at_first; // a resumed job did not do these in the time since `began`
} ProgressLine;

ProgressLine progress_line_open(const char *unit);

// Call it before printing anything else. The time left is then reckoned afresh.
void progress_line_clear(ProgressLine *progress);

// Callbacks whose context is the progress line.
void progress_line_count(void *progress, size_t done, size_t all);
RunWatcher progress_line_watcher(ProgressLine *progress);
