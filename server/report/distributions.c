#include "report/distributions.h"

#include "loop/delay.h"
#include "predict/delay_summary.h"
#include "web/bins.h"
#include "web/digest.h"

static void put_all(Arena *arena, const Delays *delays, json_t *json) {
    const Histogram *histograms = delay_distributions(arena, delays);
    Roster roster = roster_of(arena, &delays->scenario);
    for (size_t j = 0; j < roster.entry_count; j++) {
        const Histogram *own = &histograms[roster.entries[j].first];
        if (own->count && own->min < own->max &&
            !abridged_away(j, roster.entry_count, SHOWN_EVALUATORS))
            json_object_set_new(json, roster.entries[j].name, bins_json(own));
    }
}

json_t *distributions_json(const Scenario *scenario) {
    Arena arena = {0};
    json_t *json = json_object();
    Scenario bounded = *scenario;
    if (delay_bound_all(&arena, &bounded, NULL, delay_choose_least, &(Failure){0})) {
        Delays delays = delays_of_scenario(&arena, &bounded);
        if (!delays.reason && !delays_are_fixed(&delays))
            put_all(&arena, &delays, json);
    }
    arena_free(&arena);
    return json;
}
