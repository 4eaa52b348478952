#include "data/dataset.h"

#include "data/libsvm.h"
#include "data/table.h"

#include <string.h>

static bool read_rows(Arena *arena, Arena *scratch, Reading *reading, const DataRequest *request,
                      Dataset *dataset, Failure *failure) {
    bool is_sparse = !request->delimiter && libsvm_recognise(reading);
    if (request->encoding && request->encoding->is_sparse != is_sparse)
        return refuse(failure, "is %sLIBSVM, unlike the coordinator's problem.data: use one format",
                      is_sparse ? "" : "not ");
    Builder *builder = builder_open(arena, request, is_sparse);
    bool ok = is_sparse ? libsvm_read(reading, builder, failure)
                        : table_read(scratch, reading, builder, failure);
    if (!ok || !builder_finish(builder, dataset, failure))
        return false;
    dataset->sha256 = reading_sha256(arena, reading);
    return true;
}

bool dataset_read(Arena *arena, const char *path, const DataRequest *request, Dataset *dataset,
                  Failure *failure) {
    Arena scratch = {0};
    Reading reading;
    bool ok = reading_open(&scratch, path, &reading, failure) &&
              read_rows(arena, &scratch, &reading, request, dataset, failure);
    arena_free(&scratch);
    return ok || failure_wrap(failure, "%s", path);
}

Rows rows_slice(Rows rows, size_t first, size_t count) {
    rows.count = count;
    rows.targets += first;
    if (rows.starts)
        rows.starts += first;
    else
        rows.values += first * (rows.feature_count + 1);
    return rows;
}

static uint64_t mix(uint64_t hash, const void *bytes, size_t size) {
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

uint64_t rows_hash(const Rows *rows) {
    uint64_t hash = rows->count;
    size_t width = rows->feature_count + 1;
    for (size_t row = 0; row < rows->count; row++) {
        size_t end = rows->starts ? rows->starts[row + 1] : (row + 1) * width;
        for (size_t at = rows->starts ? rows->starts[row] : row * width; at < end; at++) {
            hash = mix(hash, rows->values + at, sizeof(double));
            if (rows->starts)
                hash = mix(hash, rows->indices + at, sizeof(uint32_t));
        }
        hash = mix(hash, rows->targets + row, sizeof(double));
    }
    return hash | 1;
}
