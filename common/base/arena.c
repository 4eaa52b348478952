#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64, SHARED_BLOCK = 4096 };

// Smaller allocations share a block, except where a sanitizer should see the bounds of each.
#ifdef LAGLOOP_SANITIZED
static const size_t SMALL = 0;
#else
static const size_t SMALL = 512;
#endif

struct ArenaBlock {
    ArenaBlock *next;
    max_align_t memory[];
};

struct ArenaCleanup {
    ArenaCleanup *next;
    void (*release)(void *);
    void *resource;
};

static _Noreturn void out_of_memory(void) {
    fputs("lagloop: out of memory: use a smaller dimension, delay or data set\n", stderr);
    _Exit(STATUS_FAILED);
}

static size_t bytes_for(size_t count, size_t size) {
    if (size && count > SIZE_MAX / 2 / size)
        out_of_memory();
    return count * size;
}

static char *add_block(Arena *arena, size_t bytes) {
    ArenaBlock *block = calloc(1, sizeof *block + bytes);
    if (!block)
        out_of_memory();
    block->next = arena->blocks;
    arena->blocks = block;
    return (char *)block->memory;
}

void *arena_allocate(Arena *arena, size_t count, size_t size) {
    size_t bytes = bytes_for(count, size);
    size_t slack = (bytes >= CACHE_LINE ? CACHE_LINE : alignof(max_align_t)) - 1;
    if (bytes >= SMALL) {
        char *start = add_block(arena, bytes + (bytes >= CACHE_LINE ? slack : 0));
        return start + (-(uintptr_t)start & slack);
    }
    if (arena->spare_bytes < bytes + slack)
        arena->spare = add_block(arena, arena->spare_bytes = SHARED_BLOCK);
    size_t taken = (-(uintptr_t)arena->spare & slack) + bytes;
    arena->spare += taken;
    arena->spare_bytes -= taken;
    return arena->spare - bytes;
}

void *arena_copy(Arena *arena, const void *source, size_t bytes) {
    void *copy = arena_allocate(arena, bytes, 1);
    return bytes ? memcpy(copy, source, bytes) : copy;
}

char *arena_print(Arena *arena, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        out_of_memory();
    arena_defer(arena, free, text);
    return text;
}

void arena_defer(Arena *arena, void (*release)(void *), void *resource) {
    ArenaCleanup *cleanup = arena_new(arena, ArenaCleanup, 1);
    *cleanup = (ArenaCleanup){arena->cleanups, release, resource};
    arena->cleanups = cleanup;
}

void arena_free(Arena *arena) {
    for (ArenaCleanup *cleanup = arena->cleanups; cleanup; cleanup = cleanup->next)
        cleanup->release(cleanup->resource);
    for (ArenaBlock *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    *arena = (Arena){0};
}

void *memory_resize(void *memory, size_t count, size_t size) {
    size_t bytes = bytes_for(count, size);
    memory = realloc(memory, bytes ? bytes : 1);
    if (!memory)
        out_of_memory();
    return memory;
}
