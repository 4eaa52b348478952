#include "sweep/dataset_cache.h"

#include "data/encoding.h"

#include <string.h>

// An evaluator's file is read after the problem's, and in its encoding. So if it is shelved, that
// encoding is too, and an address tells it from every other.
static const char *label_of(Arena *arena, const char *path, const DataRequest *request) {
    json_t *names = value_owned(
        arena, json_pack("[s? o?]", request->target, encoding_write_names(request->features)));
    return arena_print(arena, "%s %zu %d %d %d %d %p %s", value_print(arena, names),
                       request->most_classes, request->standardize, request->decimal,
                       request->delimiter, request->header,
                       request->encoding ? (const void *)request->encoding->centre : NULL, path);
}

static bool read_shelved(DataSource *source, Arena *arena, const char *path,
                         const DataRequest *request, Dataset *dataset, Failure *failure) {
    DatasetCache *cache = (DatasetCache *)source;
    const char *label = label_of(arena, path, request);
    Shelved *item = cache->items;
    for (; item < cache->items + cache->count; item++)
        if (strcmp(item->label, label) == 0) {
            *dataset = item->data;
            return true;
        }
    if (cache->is_sealed || cache->count == COUNT_OF(cache->items))
        return dataset_read(arena, path, request, dataset, failure);
    if (!dataset_read(&item->arena, path, request, dataset, failure)) {
        arena_free(&item->arena);
        return false;
    }
    item->label = arena_print(&item->arena, "%s", label);
    item->data = *dataset;
    cache->count++;
    return true;
}

void dataset_cache_empty(DatasetCache *cache) {
    while (cache->count)
        arena_free(&cache->items[--cache->count].arena);
}

static void release(void *cache) {
    dataset_cache_empty(cache);
}

DatasetCache *dataset_cache_open(Arena *arena) {
    DatasetCache *cache = arena_new(arena, DatasetCache, 1);
    cache->source.read = read_shelved;
    arena_defer(arena, release, cache);
    return cache;
}
