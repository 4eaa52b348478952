// Memory that is freed all at once, so that a function has one clean-up path.
// Sizes are checked against limits where input is read; past that, running out ends the process.
#pragma once

#include "base/failure.h"

#include <stddef.h>

typedef struct ArenaBlock ArenaBlock;
typedef struct ArenaCleanup ArenaCleanup;

// Start one as `Arena arena = {0}`. It belongs to one thread at a time.
typedef struct {
    ArenaBlock *blocks;
    ArenaCleanup *cleanups;
    char *spare; // what is left of the block that small allocations share
    size_t spare_bytes;
} Arena;

// Zeroed. Arrays of a cache line or more start on one.
__attribute__((returns_nonnull)) void *arena_allocate(Arena *arena, size_t count, size_t size);
#define arena_new(arena, Type, count) ((Type *)arena_allocate(arena, count, sizeof(Type)))

static inline double *arena_doubles(Arena *arena, size_t count) {
    return arena_new(arena, double, count);
}

__attribute__((returns_nonnull)) void *arena_copy(Arena *arena, const void *source, size_t bytes);
__attribute__((returns_nonnull))
PRINTF_LIKE(2) char *arena_print(Arena *arena, const char *format, ...);

// Has arena_free call release(resource), last added first.
void arena_defer(Arena *arena, void (*release)(void *), void *resource);

// Leaves the arena empty and ready for use.
void arena_free(Arena *arena);

// realloc for buffers that grow, under the same rule.
__attribute__((returns_nonnull)) void *memory_resize(void *memory, size_t count, size_t size);
