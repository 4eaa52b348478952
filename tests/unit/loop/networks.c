#include "networks.h"

#include "scenarios.h"

Scenario *network_read(Arena *arena, const char *keys) {
    return scenario_of(arena, arena_print(arena, DECAY "'alpha': 0.01, 'tick': '1ms', %s", keys));
}

Timeline network_timeline(Arena *arena, const Scenario *scenario, size_t lanes) {
    const Nanoseconds **tables = arena_new(arena, const Nanoseconds *, scenario->evaluator_count);
    for (size_t i = 0; i < scenario->evaluator_count; i++)
        tables[i] = injector_table(arena, &scenario->evaluators[i].latency);
    return timeline_open(arena, scenario, tables, (Paths){scenario->seed, 0, lanes});
}
