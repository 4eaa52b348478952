#include "fuzz.h"

#include "ensemble/replay.h"
#include "results/folder.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Arena arena = {0};
    Failure failure = {0};
    if (!memchr(bytes, '\0', size) && fuzz_is_modest(fuzz_text(&arena, bytes, size), 200)) {
        fuzz_write(TELEMETRY_FILE, bytes, size);
        fuzz_write(THETA_FILE, (double[2]){0}, 2 * sizeof(double));
        fuzz_check(replay_run(&arena, ".", NULL, &failure), &failure);
    }
    arena_free(&arena);
    return 0;
}
