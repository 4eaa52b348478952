// Scenarios written in a test.
#pragma once

#include "loop/delay.h"
#include "scenario/read.h"

#include "check.h"

#include <string.h>

// f = -theta.
#define DECAY "'problem': {'type': 'linear', 'A': [[-1]]}, "

// `keys` are members of a JSON object, with ' for ". There are 1000 steps, and delays get their
// bounds.
static inline Scenario *scenario_of(Arena *arena, const char *keys) {
    char *text = arena_print(arena, "{'steps': 1000, %s}", keys);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    Failure failure = {0};
    Scenario *scenario = arena_new(arena, Scenario, 1);
    json_t *document = value_parse(arena, text, &failure);
    if (!document || !scenario_read(arena, document, "test", scenario, &failure) ||
        !delay_bound_all(arena, scenario, NULL, NULL, &failure))
        fail_msg("%s: %s", keys, failure.message);
    return scenario;
}
