// Where each copy of each evaluator is, by the command line.
#pragma once

#include "base/text.h"
#include "model/scenario.h"

// One that is neither named nor awaited is started on loopback.
typedef struct {
    const char *mobile, *cloud; // HOST:PORT or "local"
    TextList evaluators;        // NAME=HOST:PORT or NAME=local, where NAME may pick copies out
    const char *listen;         // where to await all the others
    const char *key;
    bool netem;            // start them behind real netem, in place of injected latency
    bool more_runs_follow; // so evaluators that dialled in should dial again
} Placement;

typedef struct {
    enum { PLACE_HERE, PLACE_DIALLED, PLACE_AWAITED } kind;
    const char *address; // if it is dialled
    const char *option;  // that gave the place, or NULL
} Place;

// One for each evaluator. The options that name no copies share the copies that are left, in equal
// parts and in order.
const Place *places_find(Arena *arena, const Placement *placement, const Scenario *scenario,
                         Failure *failure);

// Those that are not here, as a new list such as ["phone.0-24", "cloud"].
json_t *places_list_remote(const Place *places, const Scenario *scenario);

// Refuses to go on here with one of that list whose delays came from another network.
bool places_check_resumed(const Place *places, const Scenario *scenario, const json_t *remote,
                          Failure *failure);
