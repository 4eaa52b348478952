// How a checkpoint reaches state. Each part lists its state once, by name, and the same list
// serves to save and to restore. The names are part of the checkpoint format.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct Keeper Keeper;

// A name may come again, as for a second evaluator: then the order tells them apart.
struct Keeper {
    void (*reals)(Keeper *keeper, const char *name, double *values, size_t count);
    // Restoring leaves each value from low to high, whatever the file holds.
    void (*integers)(Keeper *keeper, const char *name, int64_t *values, size_t count, int64_t low,
                     int64_t high);
};

// Far above any count or time, and safe to add to another.
#define LARGEST_KEPT (INT64_MAX / 4)

static inline void keep_integer(Keeper *keeper, const char *name, int64_t *value, int64_t low,
                                int64_t high) {
    keeper->integers(keeper, name, value, 1, low, high);
}

static inline void keep_count(Keeper *keeper, const char *name, int64_t *value) {
    keep_integer(keeper, name, value, 0, LARGEST_KEPT);
}
