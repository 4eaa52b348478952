// How a checkpoint reaches state. Each part lists its state once, by name, and the same list
// serves to save and to restore. The names are part of the checkpoint format.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct Archive Archive;

// A name may come again, as for a second evaluator: then the order tells them apart.
struct Archive {
    void (*reals)(Archive *archive, const char *name, double *values, size_t count);
    // Restoring leaves each value from low to high, whatever the file holds.
    void (*integers)(Archive *archive, const char *name, int64_t *values, size_t count, int64_t low,
                     int64_t high);
};

// Far above any count or time, and safe to add to another.
#define LARGEST_KEPT (INT64_MAX / 4)

static inline void archive_integer(Archive *archive, const char *name, int64_t *value, int64_t low,
                                   int64_t high) {
    archive->integers(archive, name, value, 1, low, high);
}

static inline void archive_count(Archive *archive, const char *name, int64_t *value) {
    archive_integer(archive, name, value, 0, LARGEST_KEPT);
}
