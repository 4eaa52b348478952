#include "web/portrait.h"

#include "web/page.h"

#include <math.h>

Portrait portrait_open(Arena *arena, size_t buckets) {
    return (Portrait){.buckets = arena_new(arena, Entrant, buckets), .capacity = buckets};
}

// SplitMix64 of the step, so that the same run always gives the same page.
static uint64_t lot_of(double n) {
    uint64_t bits = ((uint64_t)(int64_t)n + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (bits ^ bits >> 31) | 1;
}

static void enter(Entrant *bucket, Entrant entrant) {
    if (entrant.lot > bucket->lot)
        *bucket = entrant;
}

static void merge_pairs(Portrait *portrait) {
    for (size_t i = 1; i < portrait->capacity; i++) {
        enter(&portrait->buckets[i / 2], portrait->buckets[i]);
        portrait->buckets[i].lot = 0;
    }
    portrait->shift++;
}

void portrait_add(Portrait *portrait, Position position) {
    if (!isfinite(position.x) || !isfinite(position.y) ||
        !(position.n >= portrait->last.n && position.n <= 0x1p62))
        return;
    if (!portrait->count++)
        portrait->first = position;
    portrait->last = position;
    uint64_t offset = (uint64_t)(int64_t)(position.n - portrait->first.n);
    while (offset >> portrait->shift >= portrait->capacity)
        merge_pairs(portrait);
    enter(&portrait->buckets[offset >> portrait->shift], (Entrant){position, lot_of(position.n)});
}

size_t portrait_positions(const Portrait *portrait, Position *positions) {
    if (!portrait->count)
        return 0;
    size_t count = 1;
    positions[0] = portrait->first;
    for (size_t i = 0; i < portrait->capacity; i++)
        if (portrait->buckets[i].lot && portrait->buckets[i].position.n > positions[count - 1].n)
            positions[count++] = portrait->buckets[i].position;
    if (portrait->last.n > positions[count - 1].n)
        positions[count++] = portrait->last;
    return count;
}

json_t *portrait_json(const Portrait *portrait) {
    if (!portrait->count)
        return NULL;
    Arena arena = {0};
    Position *kept = arena_new(&arena, Position, portrait->capacity + 2);
    size_t count = portrait_positions(portrait, kept), stride = sizeof *kept / sizeof(double);
    json_t *path =
        json_pack("{so so so}", "n", page_column(&kept->n, count, stride), "x",
                  page_column(&kept->x, count, stride), "y", page_column(&kept->y, count, stride));
    arena_free(&arena);
    return path;
}
