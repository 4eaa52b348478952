// The first byte picks the options, and the rest is a CSV or LIBSVM file.
#include "fuzz.h"

#include "data/dataset.h"

#include <math.h>
#include <stdlib.h>

static void check_finite(const Rows *rows) {
    size_t entries =
        rows->starts ? rows->starts[rows->count] : rows->count * (rows->feature_count + 1);
    for (size_t i = 0; i < entries; i++)
        if (!isfinite(rows->values[i]) || (rows->starts && rows->indices[i] >= rows->feature_count))
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (!size)
        return 0;
    Arena arena = {0};
    Failure failure = {0};
    Dataset first, second;
    DataRequest request = {.most_classes = bytes[0] & 1 ? MAX_CLASSES : 0,
                           .standardize = bytes[0] & 2,
                           .target = bytes[0] & 4 ? "1" : NULL,
                           .decimal = bytes[0] & 8 ? ',' : 0,
                           .delimiter = bytes[0] & 16 ? ' ' : 0};
    fuzz_write("rows", bytes + 1, size - 1);
    if (fuzz_check(dataset_read(&arena, "rows", &request, &first, &failure), &failure)) {
        check_finite(&first.rows);
        request.encoding = &first.encoding; // as an evaluator reads its own file
        if (fuzz_check(dataset_read(&arena, "rows", &request, &second, &failure), &failure))
            check_finite(&second.rows);
    }
    arena_free(&arena);
    return 0;
}
