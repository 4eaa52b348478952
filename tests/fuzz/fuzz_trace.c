#include "fuzz.h"

#include "trace/trace.h"

#include <stdlib.h>

// What the injector relies on.
static bool is_playable(const Latency *latency) {
    const TraceSummary *summary = latency->trace_summary;
    bool ok = summary->lost < summary->count && summary->count <= latency->trace_length &&
              summary->min >= 0 && summary->min <= summary->median &&
              summary->median <= summary->max && !summary->lost == !latency->trace_lost &&
              latency->interval >= 0 && latency->interval <= LONGEST_IN_TRACE;
    for (size_t i = 0; ok && i < latency->trace_length; i++) {
        bool is_lost = latency->trace_lost && latency->trace_lost[i];
        ok = latency->trace[i] >= summary->min + (is_lost ? latency->interval : 0) &&
             latency->trace[i] <= LONGEST_IN_TRACE;
    }
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const TraceRequest REQUESTS[] = {
        {.evaluator = "cloud"},
        {.evaluator = "cloud", .column = "2", .interval = MILLISECOND},
        {.evaluator = "mobile", .is_by_request = true, .tick = MILLISECOND},
        {.evaluator = "cloud", .unit = MICROSECOND},
    };
    // Every input gets the defaults, one set of keys, and then the old dialect.
    for (size_t turn = 0; turn < 3; turn++) {
        Arena arena = {0};
        Failure failure = {0};
        Latency latency = {0};
        const TraceRequest *request = &REQUESTS[turn == 1 ? 1 + size % 3 : 0];
        bool ok = (turn == 2 ? trace_parse_old : trace_parse)(
            &arena, fuzz_text(&arena, bytes, size), request, &latency, &failure);
        if (fuzz_check(ok, &failure) && !is_playable(&latency))
            abort();
        arena_free(&arena);
    }
    return 0;
}
