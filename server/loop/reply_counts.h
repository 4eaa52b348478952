// What became of an evaluator's requests.
#pragma once

#include "base/numbers.h"

// Each request that was sent is in one of the next four, or else its reply was dropped.
typedef struct {
    int64_t sent;    // a request that goes out again counts again
    int64_t used;    // at least once
    int64_t skipped; // never evaluated
    int64_t lost;    // taken by the link
    int64_t pending; // still on its way at the end
    int64_t reused;  // uses after a reply's first
    int64_t bytes;   // that real messages took, or 0 in virtual time
} ReplyCounts;

// Replies that arrived, and were never used.
static inline int64_t reply_counts_dropped(const ReplyCounts *counts) {
    return counts->sent - counts->used - counts->skipped - counts->lost - counts->pending;
}

static inline void reply_counts_add(ReplyCounts *total, ReplyCounts part) {
    total->sent += part.sent;
    total->used += part.used;
    total->skipped += part.skipped;
    total->lost += part.lost;
    total->pending += part.pending;
    total->reused += part.reused;
    total->bytes += part.bytes;
}
