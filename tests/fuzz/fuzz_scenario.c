// A scenario, and after a zero byte one --set. What is accepted must also make its first steps.
#include "fuzz.h"

#include "ensemble/local.h"
#include "scenario/override.h"
#include "scenario/read.h"

#include <string.h>

static void take_steps(Arena *arena, const Scenario *scenario) {
    Equilibria none = {0};
    Local local;
    Failure failure = {0};
    Pick *picks = arena_new(arena, Pick, scenario->evaluator_count);
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        picks[i] = pick_one(0);
    bool ok = local_open(arena, scenario, &none, (Paths){scenario->seed, 0, .lanes = 1}, &local,
                         &failure);
    while (fuzz_check(ok, &failure) && local.iterate.n < min_i64(scenario->steps, 3))
        ok = local_step(&local, picks, false, &failure);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const char ROWS[] = "a,b,y\n1,2,0\n2,1,1\n3,5,1\n";
    Arena arena = {0};
    Failure failure = {0};
    Scenario scenario;
    char *text = fuzz_text(&arena, bytes, size), *override = text + strlen(text) + 1;
    fuzz_write("rows.csv", ROWS, strlen(ROWS));
    json_t *document = value_parse(&arena, text, &failure);
    bool ok = document &&
              (override > text + size || override_apply(&arena, document, override, &failure));
    if (fuzz_check(ok, &failure) && fuzz_is_modest(value_print(&arena, document), 200) &&
        fuzz_check(scenario_read(&arena, document, "input", &scenario, &failure), &failure) &&
        local_bytes(&scenario, 1) < 1e8) // a formula can make a large size of small numbers
        take_steps(&arena, &scenario);
    arena_free(&arena);
    return 0;
}
