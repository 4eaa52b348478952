// The progress line: on standard error, and only on a terminal.
#pragma once

#include "coordinator/coordinator.h"

typedef struct {
    const char *unit; // what is being counted, in the plural
    bool is_wanted, is_shown;
    Nanoseconds began, next_update;
    int64_t done_at_first; // a resumed job did not do these in the time since `began`
} Ticker;

Ticker ticker_open(const char *unit);

// Call it before printing anything else. The time left is then reckoned afresh.
void ticker_clear(Ticker *ticker);

// Callbacks whose context is the ticker.
void ticker_count(void *ticker, size_t done, size_t all);
RunWatcher ticker_watcher(Ticker *ticker);
