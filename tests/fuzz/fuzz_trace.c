#include "fuzz.h"

#include "scenario/latency.h"
#include "scenario/trace.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Arena arena = {0};
    Failure failure = {0};
    Latency latency = {0};
    char *text = fuzz_text(&arena, bytes, size);
    if (fuzz_check(trace_parse(&arena, text, "cloud", &latency, &failure), &failure))
        for (size_t i = 0; i == 0 || i < latency.trace_length; i++)
            if (latency.trace[i] < 0 || latency.trace[i] > LONGEST_LATENCY)
                abort();
    arena_free(&arena);
    return 0;
}
