#include "networks.h"

#include "loop/delay.h"
#include "scenario/read.h"

#include "check.h"

#include <string.h>

Scenario *network_read(Arena *arena, const char *keys) {
    char *text = arena_print(arena,
                             "{'problem': {'type': 'linear', 'A': [[-1]]}, 'alpha': 0.01, 'steps': "
                             "1000, 'tick': '1ms', %s}",
                             keys);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    Failure failure = {0};
    Scenario *scenario = arena_new(arena, Scenario, 1);
    json_t *document = value_parse(arena, text, &failure);
    if (!document || !scenario_read(arena, document, "test", scenario, &failure) ||
        !delay_bound_all(scenario, arena_new(arena, Nanoseconds, scenario->evaluator_count), NULL,
                         &failure))
        fail_msg("%s: %s", keys, failure.message);
    return scenario;
}

Timeline network_timeline(Arena *arena, const Scenario *scenario, size_t lanes) {
    const Nanoseconds **tables = arena_new(arena, const Nanoseconds *, scenario->evaluator_count);
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        tables[i] = injector_table(arena, &scenario->evaluators[i].latency);
    return timeline_open(arena, scenario, tables, (Paths){scenario->seed, 0, lanes});
}
