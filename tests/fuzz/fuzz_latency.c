#include "fuzz.h"

#include "loop/injector.h"
#include "scenario/latency.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Arena arena = {0};
    Failure failure = {0};
    json_t *evaluator = json_pack("{so}", "latency", value_text(fuzz_text(&arena, bytes, size)));
    Reader reader = {.arena = &arena, .failure = &failure};
    Field field = field_root(&reader, value_owned(&arena, evaluator));
    EvaluatorPlan plan = {.model.problem = &(Problem){.dimension = 1}};
    latency_read(field, &(Site){0}, &(Scenario){0}, &plan);
    if (fuzz_check(field_ok(field), &failure)) {
        Injector injector = injector_open(&arena, &plan, injector_table(&arena, &plan.latency),
                                          (Paths){1, 0, .lanes = 1});
        for (Nanoseconds k = 0, added; k < 8; k++) {
            injector_draw(&injector, k, &k, &added);
            if (added < LOST || (!plan.latency.rate && added > latency_longest(&plan.latency)))
                abort();
        }
    }
    arena_free(&arena);
    return 0;
}
