// How a checkpoint reaches state. Each part lists its state once, by name, and the same list
// serves to save and to restore. The names are part of the checkpoint format.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct Keeper Keeper;

// A name may come again, as for a second evaluator: then the order tells them apart.
struct Keeper {
    void (*reals)(Keeper *keeper, const char *name, double *values, size_t count);
    void (*integers)(Keeper *keeper, const char *name, int64_t *values, size_t count);
};

static inline void keep_integer(Keeper *keeper, const char *name, int64_t *value) {
    keeper->integers(keeper, name, value, 1);
}
