#include "judges.h"

#include "scenarios.h"

Judge judge_of(Arena *arena, const char *keys) {
    const Scenario *scenario = scenario_of(arena, keys);
    Equilibria found = equilibria_find(arena, scenario);
    return judge_open(arena, scenario, arena_copy(arena, &found, sizeof found),
                      delays_of_scenario(arena, scenario), VERDICT_EFFORT);
}
