#include "networks.h"

#include "scenarios.h"

Scenario *network_read(Arena *arena, const char *keys) {
    return scenario_of(arena, arena_print(arena, DECAY "'alpha': 0.01, 'tick': '1ms', %s", keys));
}

Timeline network_timeline(Arena *arena, const Scenario *scenario, size_t lanes) {
    return timeline_open(arena, scenario, injector_tables(arena, scenario),
                         (Paths){scenario->seed, 0, .lanes = lanes});
}
