// The limits on the analysis's work and memory. Work is counted and never timed, so the same
// question always gets the same answer. A search that runs out says so.
#pragma once

#include <stdbool.h>

// An allowance of arithmetic, in rough nanoseconds.
typedef struct {
    double left;
} Effort;

static inline bool effort_spend(Effort *effort, double cost) {
    effort->left -= cost;
    return effort->left >= 0;
}

// The memory that one question may take.
#define MAX_ANALYSIS_BYTES 256e6
