// How a checkpoint reaches state. Each part lists its state once, as named arrays in named
// sections, and the same list serves to save and to restore. The names are part of the format, so
// a section whose content changes needs a new name, or a migration.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Archive Archive;

// Arrays are found by name. If one comes again in its section, the order tells them apart.
struct Archive {
    bool (*section)(Archive *archive, const char *owner, const char *name, bool is_diagnostic);
    void (*reals)(Archive *archive, const char *name, double *values, size_t count);
    // Restoring leaves each value from low to high, whatever the file holds.
    void (*integers)(Archive *archive, const char *name, int64_t *values, size_t count, int64_t low,
                     int64_t high);
    // Vectors that lie apart. Saving copies the others at once, and reads these as it writes.
    void (*rows)(Archive *archive, const char *name, double *const *rows, size_t count,
                 size_t width);
    void (*misfit)(Archive *archive, const char *name); // only in restoring
    bool is_restoring;
};

// Far above any count or time, and safe to add to another.
#define LARGEST_KEPT (INT64_MAX / 4)

// Begins a section that a run cannot go on without. `owner` is an evaluator's name, or NULL.
static inline void archive_section(Archive *archive, const char *owner, const char *name) {
    archive->section(archive, owner, name, false);
}

// Begins one that theta does not depend on. False if the file lacks it: then skip its arrays.
static inline bool archive_diagnostic(Archive *archive, const char *owner, const char *name) {
    return archive->section(archive, owner, name, true);
}

static inline void archive_integer(Archive *archive, const char *name, int64_t *value, int64_t low,
                                   int64_t high) {
    archive->integers(archive, name, value, 1, low, high);
}

static inline void archive_count(Archive *archive, const char *name, int64_t *value) {
    archive_integer(archive, name, value, 0, LARGEST_KEPT);
}

// In restoring: refuses the file, by this array's name, unless what it held fits together.
static inline void archive_require(Archive *archive, bool fits, const char *name) {
    if (!fits)
        archive->misfit(archive, name);
}
