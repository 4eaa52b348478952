#include "base/arena.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64 };

// Each allocation is a block of its own, so that the sanitizers see its bounds.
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

void *arena_allocate(Arena *arena, size_t count, size_t size) {
    size_t bytes = bytes_for(count, size);
    size_t slack = bytes >= CACHE_LINE ? CACHE_LINE - 1 : 0;
    ArenaBlock *block = calloc(1, sizeof *block + bytes + slack);
    if (!block)
        out_of_memory();
    block->next = arena->blocks;
    arena->blocks = block;
    return (char *)block->memory + (-(uintptr_t)block->memory & slack);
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
