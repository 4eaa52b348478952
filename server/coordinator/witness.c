#include "coordinator/witness.h"

#include <math.h>

static const double ROUNDING = 1e-5;

Witness witness_open(Arena *arena, size_t dimension, size_t state_capacity) {
    return (Witness){.dimension = dimension,
                     .theta = arena_doubles(arena, dimension),
                     .y = arena_doubles(arena, dimension),
                     .state = arena_doubles(arena, state_capacity),
                     .state_capacity = (int64_t)state_capacity};
}

void witness_archive(Witness *witness, Archive *archive) {
    archive_integer(archive, "witness.is_taken", &witness->is_taken, 0, 1);
    archive_integer(archive, "witness.k", &witness->k, -LARGEST_KEPT, LARGEST_KEPT);
    archive->reals(archive, "witness.theta", witness->theta, witness->dimension);
    archive->reals(archive, "witness.y", witness->y, witness->dimension);
    archive->reals(archive, "witness.loss", &witness->loss, 1);
    archive_integer(archive, "witness.state_size", &witness->state_size, 0,
                    witness->state_capacity);
    archive->reals(archive, "witness.state", witness->state, (size_t)witness->state_size);
}

bool witness_agrees(const double *stored, const double *fresh, size_t count) {
    double size = 0, difference = 0;
    for (size_t j = 0; j < count; j++) {
        if (isfinite(stored[j]) != isfinite(fresh[j]))
            return false;
        if (isfinite(stored[j])) {
            size = fmax(size, fabs(stored[j]));
            difference = fmax(difference, fabs(stored[j] - fresh[j]));
        }
    }
    return difference <= ROUNDING * size;
}
